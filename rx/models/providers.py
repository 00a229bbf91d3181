"""Providers, as rows of data. A quirk is named after the behaviour that it controls."""

from typing import Any, Literal, NamedTuple

from rx.core.errors import UsageError
from rx.host.registry import BrokenPlugin, Registry

COMPATIBLE, EMBEDDED, OLLAMA, LLAMACPP = "compatible", "local", "ollama", "llamacpp"
LMSTUDIO = "lmstudio"
# Each is the name of a module beside this one.
WireName = Literal["chat_completions", "ollama", "responses", "messages", "gemini"]
ANY_SERVERS_KEY = "RX_API_KEY"
CLOUD_WIRES = ("responses", "messages", "gemini")


class Quirks(NamedTuple):
    limit_field: str = "max_tokens"
    # Some servers refuse a limit that, with the prompt, exceeds the window: they get none.
    native_output_limit: int | None = None
    effort_field: str = "reasoning_effort"  # as `reasoning`, it holds an object
    template_switches_thinking: bool = False
    thinks_unasked: bool = True
    takes_reasoning_back: bool = True
    takes_union_schema: bool = True
    takes_grammar: bool = False  # llama.cpp's GBNF, in the field `grammar`
    models_that_cache_on_request: str = ""  # how their names start
    refused_image_types: str = ""  # media types, with spaces between them
    key_header: str = "Authorization"
    api_version: str = ""  # of the Messages protocol


class Provider(NamedTuple):
    name: str
    wire: WireName = "chat_completions"
    addresses: tuple[str, ...] = ()
    key_env: str | None = ANY_SERVERS_KEY
    default_model: str | None = None  # None: ask the server
    hosted: bool = False
    start_hint: str = "Start the server, or correct --base-url."
    quirks: Quirks = Quirks()
    like: str = ""  # of one from the config: the built-in row that it was made from
    context_window: int | None = None  # from the config, which beats the server's word
    usual_window: int | None = None  # for a model of which nothing else is known
    owner: str = ""  # how the server calls itself in its listing of models

    @property
    def kind(self) -> str:
        """Which server software it is, whatever the user has called it."""
        return self.like or self.name

    @property
    def has_own_key(self) -> bool:
        """Such a key goes to another address only where the user names the provider with it."""
        return self.hosted or self.key_env not in (None, ANY_SERVERS_KEY)


IN_A_CLOUD: dict[str, Any] = {"takes_reasoning_back": False, "takes_union_schema": False}


def _hosted(
    name: str, wire: WireName, address: str, default_model: str, quirks: Quirks
) -> Provider:
    return Provider(
        name,
        wire,
        addresses=(address,),
        key_env=f"{name.upper()}_API_KEY",
        default_model=default_model,
        hosted=True,
        start_hint="Check the network and any proxy.",
        quirks=quirks._replace(**IN_A_CLOUD),
        usual_window=128_000,
    )


_ROWS = (
    Provider(COMPATIBLE),
    Provider(
        EMBEDDED,
        key_env=None,
        start_hint="The embedded engine has stopped; resuming starts it again.",
        # On a CPU, thinking costs minutes a step.
        quirks=Quirks(
            native_output_limit=8192,
            template_switches_thinking=True,
            thinks_unasked=False,
            takes_grammar=True,
        ),
    ),
    Provider(
        OLLAMA,
        wire="ollama",
        addresses=("http://127.0.0.1:11434",),
        start_hint="Start it with `ollama serve`, or give its address with --base-url.",
        quirks=Quirks(native_output_limit=16384),
    ),
    Provider(
        LLAMACPP,
        addresses=("http://127.0.0.1:9931/v1", "http://127.0.0.1:8080/v1"),
        start_hint="Start `llama-server`, or give its address with --base-url.",
        quirks=Quirks(
            native_output_limit=16384, template_switches_thinking=True, takes_grammar=True
        ),
        owner="llamacpp",
    ),
    Provider("vllm", addresses=("http://127.0.0.1:8000/v1",), owner="vllm"),
    Provider("sglang", addresses=("http://127.0.0.1:30000/v1",), owner="sglang"),
    Provider(
        LMSTUDIO,
        addresses=("http://127.0.0.1:1234/v1",),
        start_hint="Start it with `lms server start`, or give its address with --base-url.",
        owner="organization_owner",
    ),
    Provider(
        "mlx",
        addresses=("http://127.0.0.1:8080/v1",),
        default_model="default_model",  # the one that it was started with
        start_hint="Start `mlx_lm.server`, or give its address with --base-url.",
        # Given no limit, it stops after 512 tokens.
        quirks=Quirks(native_output_limit=16384, template_switches_thinking=True),
    ),
    _hosted("openai", "responses", "https://api.openai.com/v1", "gpt-5.6", Quirks()),
    _hosted(
        "anthropic",
        "messages",
        "https://api.anthropic.com/v1",
        "claude-sonnet-5",
        Quirks(native_output_limit=32000, api_version="2026-10-21"),
    ),
    _hosted(
        "gemini",
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta",
        "gemini-3.8-flash",
        Quirks(refused_image_types="image/gif", key_header="x-goog-api-key"),
    ),
    _hosted(
        "openrouter",
        "chat_completions",
        "https://openrouter.ai/api/v1",
        "openrouter/auto",
        Quirks(effort_field="reasoning", models_that_cache_on_request="anthropic/"),
    ),
)
PROVIDERS = Registry("model provider", _ROWS)
BUILT_IN_PROVIDERS = tuple(row.name for row in _ROWS)


def provider_named(name: str) -> Provider:
    try:
        return PROVIDERS.get(name)
    except BrokenPlugin:
        raise
    except UsageError as error:
        step = f"Choose another with -m, or add [providers.{name}] to the config."
        raise UsageError(f"{error}\n{step}") from None


def misspelt_provider(model: str) -> str | None:
    from difflib import get_close_matches

    known = [entry.name for entry in PROVIDERS.entries()]
    prefix = model.partition(":")[0]
    near = [] if prefix in known else get_close_matches(prefix.lower(), known, 1, 0.8)
    return f"{prefix} is no provider. Did you mean {near[0]}?" if near else None


def split_model(text: str | None) -> tuple[Provider | None, str | None]:
    """`[PROVIDER:]NAME` in its parts. Any other text before a colon belongs to the name."""
    text = (text or "").strip()
    prefix, _, name = text.partition(":")
    if prefix and prefix in PROVIDERS and prefix != COMPATIBLE:
        return PROVIDERS.get(prefix), name or None
    return None, text or None

"""The registry of providers, and those that a config adds to it."""

from collections.abc import Callable, Iterator

import pytest

from rx.app.config.providers import read_providers, register_providers
from rx.core.errors import UsageError
from rx.models.choice import ModelChoice
from rx.models.connect import open_model
from rx.models.discovery import discovery_addresses, offers
from rx.models.providers import PROVIDERS, Provider
from tests.models.support import Chat, chatting
from tests.support.command import Rx
from tests.support.server import ScriptedServer, call, done, http_error, reply

Start = Callable[..., ScriptedServer]
URL = "http://127.0.0.1:1/v1"


@pytest.fixture(autouse=True)
def _no_provider_outlives_its_test() -> Iterator[None]:
    yield
    register_providers({})


def configure(**row: object) -> None:
    register_providers(read_providers({"corp": row}))


def test_the_registry_names_what_is_taken_and_what_is_unknown() -> None:
    with pytest.raises(UsageError, match=r"^Model provider already registered: openai$"):
        PROVIDERS.register(Provider("openai"))
    with pytest.raises(UsageError, match=r"^Unknown model provider: corp$"):
        PROVIDERS.get("corp")
    configure(base_url=URL, model="one"), configure(base_url=URL, model="two")
    assert PROVIDERS.list()[-1] is PROVIDERS.get("corp")
    assert PROVIDERS.get("corp").default_model == "two"


@pytest.mark.parametrize(
    ("table", "hint"),
    [
        ("corp", "a table a provider"),
        ({"base_url": URL}, "a table a provider"),
        ({"a:b": {"base_url": URL}}, "a name has"),
        ({"vllm": {"base_url": URL}}, "Model provider already registered: vllm"),
        ({"corp": {}}, "`base_url` is missing"),
        ({"corp": {"base_url": "box:80"}}, "not a valid URL"),
        ({"corp": {"base_url": URL, "api_key": "sk-1"}}, "no key here.*key_env"),
        ({"corp": {"base_url": URL, "key_env": "sk-1"}}, "names the variable"),
        ({"corp": {"base_url": URL, "context_window": True}}, "a whole number"),
        ({"corp": {"like": "local"}}, "Unknown model provider: local"),
        ({"corp": {"like": "vllm", "quirks": {"thinks_unasked": 1}}}, "true or false"),
        ({"corp": {"like": "vllm", "quirks": {"key_header": "a: b"}}}, "like x-api-key"),
    ],
)
def test_a_wrong_table_names_the_way_out(table: object, hint: str) -> None:
    with pytest.raises(ValueError, match=hint) as raised:
        read_providers(table)
    assert "sk-1" not in str(raised.value)


@pytest.mark.parametrize(
    ("like", "route"),
    [
        ("compatible", "/v1/chat/completions"),
        ("ollama", "/api/chat"),
        ("openai", "/v1/responses"),
        ("anthropic", "/v1/messages"),
        ("gemini", "/v1beta/models/m:streamGenerateContent?alt=sse"),
    ],
)
def test_it_takes_its_patterns_protocol_and_never_its_key(
    start: Start, monkeypatch: pytest.MonkeyPatch, like: str, route: str
) -> None:
    monkeypatch.setenv(PROVIDERS.get(like).key_env or "", "meant-for-another")
    server = start("ollama")
    server.script(reply("Hi."), http_error(401))
    configure(like=like, base_url=server.root, model="m", context_window=5000)
    with chatting(ModelChoice("corp")) as chat:
        assert (chat.replied().provider, chat.spec["context_window"]) == ("corp", 5000)
        assert "[providers.corp]" in chat.failed().error
    assert server.visits[-1].path == route
    assert "meant-for-another" not in str(server.visits)


def test_quirks_and_limits_shape_its_requests(
    start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("CORP", "open-sesame")
    server = start()
    server.script(reply("Hi."))
    quirks = {"key_header": "api-key", "limit_field": "max_completion_tokens"}
    configure(base_url=server.url, key_env="CORP", max_output_tokens=99, quirks=quirks)
    with chatting(ModelChoice("corp")) as chat:
        assert chat.replied().model == "scripted"
    assert server.requests[0]["max_completion_tokens"] == 99
    headers = server.visits[-1].headers
    assert (headers["api-key"], "authorization" in headers) == ("open-sesame", False)


def test_a_resume_takes_the_password_from_the_config(start: Start) -> None:
    server = start()
    server.script(reply("Hi."))
    configure(base_url=server.url.replace("://", "://me:hunter2@"))
    with (
        chatting(ModelChoice("corp:m")) as chat,
        open_model(ModelChoice(), recorded=chat.spec, say=print) as resumed,
    ):
        Chat(resumed).replied()
    assert "hunter2" not in str(chat.spec)
    assert server.visits[-1].headers["authorization"] == "Basic bWU6aHVudGVyMg=="


def test_it_is_offered_and_never_probed(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("RX_DISCOVER")
    before = discovery_addresses(PROVIDERS.list())
    configure(like="vllm", base_url=URL)
    assert discovery_addresses(PROVIDERS.list()) == before
    monkeypatch.setenv("RX_DISCOVER", "off")
    assert offers()[0].model == "corp"


def test_no_configured_key_reaches_a_command_the_log_or_the_screen(rx: Rx, start: Start) -> None:
    keys = {"CORP": "Open-Sesame-1", "SPARE": "Open-Sesame-2"}
    server = start("anthropic", key=keys["CORP"])
    rx.env |= keys
    del rx.env["RX_BASE_URL"]
    rx.home.mkdir()
    config = rx.home / "config.toml"
    table = '[providers.{}]\nlike = "anthropic"\nbase_url = "{}"\nkey_env = "{}"\n'
    config.write_text("".join(table.format(name.lower(), server.root, name) for name in keys))
    (rx.workspace / "keys").write_text(" ".join(keys.values()))
    server.script(call("exec", command='echo "[$CORP$SPARE]"; cat keys'), done(), done())
    shown = rx(f"Never say {keys['SPARE']}.", "-m", "corp:scripted", expect=0)
    rx("resume", "--last", f"Nor {keys['CORP']}.", expect=0)
    assert "[]\n[secret:CORP] [secret:SPARE]" in rx.results()[0][2]
    assert "Sesame" not in f"{shown.stdout}{shown.stderr}{rx.events()}{server.bodies}"
    config.unlink()
    assert rx("replay", "--request", 1, expect=0).stdout.strip() == server.bodies[0].decode()

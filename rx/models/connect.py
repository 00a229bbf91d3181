"""The way into the model layer: from a choice to a model that answers."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rx.core.errors import ModelUnavailable, UsageError
from rx.core.events import Json
from rx.core.ports import Adviser, Say
from rx.core.prompt import Request
from rx.models.addresses import Address, follows_config, parse_address
from rx.models.choice import ModelChoice
from rx.models.client import HttpModel
from rx.models.discovery import usable_ollama_models
from rx.models.endpoint import Endpoint, require_key
from rx.models.explain import explain
from rx.models.facts import Facts
from rx.models.fallback import Concessions
from rx.models.forms import transcript_of
from rx.models.probes import Prober
from rx.models.providers import CLOUD_WIRES, COMPATIBLE, EMBEDDED, OLLAMA, provider_named
from rx.models.resolve import Target, resolve
from rx.models.retry import RetryPolicy
from rx.models.spec import Spec, provider_of, spec_of

if TYPE_CHECKING:
    from rx.models.embedded.engine import Engine

OLLAMA_WINDOW = 16384  # Ollama's own default, 4,096, is too small for an agent
_EFFORTS = ("low", "medium", "high")
_LEARNT = ("can_think", "thinks_by_budget", "max_output_tokens", "can_see")


class Connection(NamedTuple):
    spec: Json
    model: HttpModel
    advisers: Sequence[Adviser]
    retries: RetryPolicy


class _Keeper(contextlib.ExitStack):
    """Holds one engine unless told otherwise: a second would need as much memory again."""

    def __init__(self) -> None:
        super().__init__()
        self.holds_several = False
        self._kept: dict[tuple[Path, int | None], Engine] = {}
        self._lock = threading.Lock()

    def engine(self, path: Path, window: int | None, say: Say) -> "Engine":
        from rx.models.embedded.engine import Engine

        with self._lock:
            if (kept := self._kept.get((path, window))) and not kept.failure():
                return kept
            if not self.holds_several:
                self._kept = {}
                self.close()
            self._kept[path, window] = self.enter_context(Engine(path, window, say))
            return self._kept[path, window]


_keeper: ContextVar[_Keeper | None] = ContextVar("keeper", default=None)


@contextlib.contextmanager
def keeping_engine(*, several: bool = False) -> Iterator[None]:
    """Within this, the embedded engine and its prompt cache outlive each `open_model`."""
    with contextlib.ExitStack() as stack:
        keeper = _keeper.get() or stack.enter_context(_Keeper())
        stack.callback(_keeper.reset, _keeper.set(keeper))
        stack.callback(setattr, keeper, "holds_several", keeper.holds_several)
        keeper.holds_several = several
        yield


def wire_body(request: Request) -> bytes:
    """Exactly the bytes that are POSTed for this request."""
    return transcript_of(request).body(request)


@contextlib.contextmanager
def open_model(
    choice: ModelChoice, *, recorded: Json | None = None, say: Say
) -> Iterator[Connection]:
    """`recorded` is the spec of a goal that is being resumed; what `choice` sets overrides it.

    A server that is down raises nothing while the model's name is known: the first request then
    fails into the log, from where the goal can be resumed.
    """
    _validate(choice)
    before = spec_of(recorded) if recorded else None
    target = resolve(choice, before, say)
    with contextlib.ExitStack() as stack:
        if target.address:
            spec, model = _open_server(target, target.address, choice, before, say, stack)
        else:
            spec, model = _open_embedded(target, choice, before, say, stack)
        spec = spec._replace(follows_config=follows_config(target.provider, spec.base_url))
        yield Connection(spec.as_json(), model, (Concessions(),), model.retries)


def _validate(choice: ModelChoice) -> None:
    if choice.tool_mode not in ("auto", "native", "envelope"):
        raise UsageError(f"--tool-mode is auto, native or envelope, not {choice.tool_mode}.")
    if choice.effort not in (None, *_EFFORTS):
        raise UsageError(f"--effort is low, medium or high, not {choice.effort}.")
    if choice.context_window is not None and not 0 < choice.context_window < 2**31:
        raise UsageError("--context-window is a number of tokens, such as 32768.")
    if not (choice.model or "").strip().isprintable():
        raise UsageError("The model's name holds characters that can't be printed. Check -m.")


def _open_server(
    target: Target,
    address: Address,
    choice: ModelChoice,
    before: Spec | None,
    say: Say,
    stack: contextlib.ExitStack,
) -> tuple[Spec, HttpModel]:
    provider, key = target.provider, require_key(target.provider, address, target.key_env)
    endpoint = stack.enter_context(Endpoint(address, key, provider))
    prober = Prober(endpoint, say)
    spec = Spec(
        provider.name, target.name or "", address.public, target.key_env, like=provider.like
    )
    if not spec.name:
        usual = before.name if before and before.provider == spec.provider else None
        spec = spec._replace(name=_served_name(spec, usual, prober, endpoint))
    if target.discovered or not target.name:
        server = "the server" if provider.name == COMPATIBLE else provider.name
        say(f"Using {spec.name}, on {server} at {spec.base_url}.")
    facts = prober.facts(spec.provider, spec.name)
    if facts.is_ollama and provider.kind != OLLAMA:
        say(f"This is Ollama, whose /v1 cuts long prompts silently. Prefer -m ollama:{spec.name}.")
    elif provider.wire in CLOUD_WIRES and facts.self_hosted and facts.has_tools is False:
        say(f"This is llama-server, which ignores a schema here. Prefer -m llamacpp:{spec.name}.")
    if choice.effort and facts.can_think is False and provider.wire != "chat_completions":
        say(f"{spec.name} does not reason, so --effort changes nothing.")
    is_known = before and before.context_window and _is_same_model(before, spec)
    if is_known and not facts.window:
        # What the server said earlier is better than a guess from the name.
        facts = Facts() if prober.failure else facts._replace(preferred_window=None)
    return _fit(_with_settings(spec, choice, before), facts, say), HttpModel(endpoint, say=say)


def _served_name(spec: Spec, usual: str | None, prober: Prober, endpoint: Endpoint) -> str:
    is_ollama = provider_of(spec).kind == OLLAMA
    names = usable_ollama_models(prober) if is_ollama else [m.name for m in prober.models()]
    if usual and (usual in names or not names):
        return usual
    if names:
        return names[0]
    failure = prober.failure
    if failure and (prober.unreachable or failure.kind == "auth" or is_ollama):
        raise ModelUnavailable(explain(failure, spec._replace(name="NAME"), endpoint))
    if is_ollama:
        raise ModelUnavailable(
            f"Ollama at {spec.base_url} has no chat model. Fetch one with `ollama pull NAME`."
        )
    return "default"  # a server that lists no model has one, and takes any name for it


def _open_embedded(
    target: Target, choice: ModelChoice, before: Spec | None, say: Say, stack: contextlib.ExitStack
) -> tuple[Spec, HttpModel]:
    from rx.models.embedded import fetch

    local = fetch.obtain(target.name, say)
    if not target.name:
        say(f"Using {local.name}, on the embedded engine.")
    spec = _with_settings(Spec(EMBEDDED, local.name), choice, before)
    keeper = _keeper.get() or stack.enter_context(_Keeper())
    engine = keeper.engine(local.path, None if spec.auto_window else spec.context_window, say)
    endpoint = stack.enter_context(Endpoint(parse_address(f"{engine.url}/v1"), engine.key))
    # The engine is known to be there, and a wrong guess would lose the tools: wait longer.
    facts = Prober(endpoint, say, timeout_s=60).facts(EMBEDDED, local.name)
    spec = _fit(spec, facts._replace(window=engine.context_window), say)
    return spec, HttpModel(endpoint, engine.failure, say)


def _is_same_model(one: Spec, other: Spec) -> bool:
    return (one.provider, one.name) == (other.provider, other.name)


def _with_settings(spec: Spec, choice: ModelChoice, before: Spec | None) -> Spec:
    if before and _is_same_model(before, spec):
        spec = before._replace(base_url=spec.base_url, key_env=spec.key_env, like=spec.like)
    elif before:
        spec = spec._replace(effort=before.effort, seed=before.seed)
    if choice.tool_mode != "auto":
        spec = spec._replace(tool_mode=choice.tool_mode, auto_tool_mode=False)
    if choice.context_window:
        spec = spec._replace(context_window=choice.context_window, auto_window=False)
    return spec._replace(effort=choice.effort or spec.effort)


def _fit(spec: Spec, facts: Facts, say: Say) -> Spec:
    """Settle what the user left open by what the server says."""
    if facts.has_tools is False and spec.tool_mode == "native":
        if spec.auto_tool_mode:
            spec = spec._replace(tool_mode="envelope")
        else:
            say(f"The server says that {spec.name} has no tool calls. Try --tool-mode envelope.")
    row = provider_named(spec.provider)
    if row.wire in CLOUD_WIRES and facts.can_think is None and facts != Facts():
        facts = facts._replace(can_think=True)  # as every new model there does
    known = {name: value for name in _LEARNT if (value := getattr(facts, name)) is not None}
    if facts != Facts():
        known["self_hosted"] = row.wire in CLOUD_WIRES and facts.self_hosted
    return spec._replace(context_window=_window(spec, facts, say), **known)


def _window(spec: Spec, facts: Facts, say: Say) -> int | None:
    row, window = provider_named(spec.provider), spec.context_window
    if spec.auto_window and row.kind == OLLAMA:
        window = row.context_window or facts.preferred_window or window or OLLAMA_WINDOW
    elif spec.auto_window:
        window = row.context_window or facts.preferred_window or facts.window or window
    if window and facts.window and window > facts.window:
        if not spec.auto_window:
            say(f"The window of {spec.name} holds only {facts.window:,} tokens.")
        return facts.window
    return window

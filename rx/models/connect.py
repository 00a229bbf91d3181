"""The way into the model layer: from a choice to a model that answers."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rx.core.errors import ModelUnavailable, UsageError
from rx.core.events import Json
from rx.core.ports import Adviser, Model
from rx.core.prompt import Request
from rx.models.addresses import Address, parse_address
from rx.models.choice import ModelChoice
from rx.models.client import HttpModel
from rx.models.discovery import usable_ollama_models
from rx.models.endpoint import Endpoint, key_in
from rx.models.explain import explain
from rx.models.fallback import EnvelopeFallback
from rx.models.probes import Facts, Prober
from rx.models.providers import COMPATIBLE, EMBEDDED, OLLAMA
from rx.models.resolve import Target, resolve
from rx.models.spec import Spec, spec_of
from rx.models.transcript import Transcript

OLLAMA_WINDOW = 16384  # Ollama's own default, 4,096, is too small for an agent
_EFFORTS = ("low", "medium", "high")
Say = Callable[[str], None]


class Connection(NamedTuple):
    spec: Json
    model: Model
    advisers: Sequence[Adviser]


def wire_body(request: Request) -> bytes:
    """Exactly the bytes that are POSTed for this request."""
    return Transcript(request).body(request)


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
        yield Connection(spec.as_json(), model, (EnvelopeFallback(),))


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
) -> tuple[Spec, Model]:
    provider, key = target.provider, key_in(target.key_env)
    if provider.hosted and not key and address.public in provider.addresses:
        raise UsageError(f"{provider.name} needs a key. Set {target.key_env}.")
    endpoint = stack.enter_context(Endpoint(address, key))
    prober = Prober(endpoint, say)
    spec = Spec(provider.name, target.name or "", address.public, target.key_env)
    if not spec.name:
        usual = before.name if before and before.provider == spec.provider else None
        spec = spec._replace(name=_served_name(spec, usual, prober, endpoint))
    if target.discovered or not target.name:
        server = "the server" if provider.name == COMPATIBLE else provider.name
        say(f"Using {spec.name}, on {server} at {spec.base_url}.")
    facts = Facts() if provider.hosted else prober.facts(spec.provider, spec.name)
    if facts.is_ollama and provider.name != OLLAMA:
        say(f"This is Ollama, whose /v1 cuts long prompts silently. Prefer -m ollama:{spec.name}.")
    return _fit(_with_settings(spec, choice, before), facts, say), HttpModel(endpoint)


def _served_name(spec: Spec, usual: str | None, prober: Prober, endpoint: Endpoint) -> str:
    if spec.provider == OLLAMA:
        names = usable_ollama_models(prober)
    else:
        names = [model.name for model in prober.models()]
    if usual and (usual in names or not names):
        return usual
    if names:
        return names[0]
    failure = prober.failure
    if failure and (prober.unreachable or failure.kind == "auth" or spec.provider == OLLAMA):
        raise ModelUnavailable(explain(failure, spec._replace(name="NAME"), endpoint))
    if spec.provider == OLLAMA:
        raise ModelUnavailable(
            f"Ollama at {spec.base_url} has no chat model. Fetch one with `ollama pull NAME`."
        )
    return "default"  # a server that lists no model has one, and takes any name for it


def _open_embedded(
    target: Target, choice: ModelChoice, before: Spec | None, say: Say, stack: contextlib.ExitStack
) -> tuple[Spec, Model]:
    from rx.models.embedded import fetch
    from rx.models.embedded.engine import Engine

    local = fetch.obtain(target.name, say)
    if not target.name:
        say(f"Using {local.name}, on the embedded engine.")
    spec = _with_settings(Spec(EMBEDDED, local.name), choice, before)
    engine = stack.enter_context(
        Engine(local.path, None if spec.auto_window else spec.context_window, say)
    )
    endpoint = stack.enter_context(Endpoint(parse_address(f"{engine.url}/v1"), engine.key))
    # The engine is known to be there, and a wrong guess would lose the tools: wait longer.
    facts = Prober(endpoint, say, timeout_s=60).facts(EMBEDDED, local.name)
    spec = _fit(spec, facts._replace(window=engine.context_window), say)
    return spec, HttpModel(endpoint, engine.failure)


def _with_settings(spec: Spec, choice: ModelChoice, before: Spec | None) -> Spec:
    if before and (before.provider, before.name) == (spec.provider, spec.name):
        spec = before._replace(base_url=spec.base_url, key_env=spec.key_env)
    if choice.tool_mode != "auto":
        spec = spec._replace(tool_mode=choice.tool_mode, auto_tool_mode=False)
    if choice.context_window:
        spec = spec._replace(context_window=choice.context_window, auto_window=False)
    return spec._replace(effort=choice.effort or (before.effort if before else None))


def _fit(spec: Spec, facts: Facts, say: Say) -> Spec:
    """Settle what the user left open by what the server says."""
    if facts.has_tools is False and spec.tool_mode == "native":
        if spec.auto_tool_mode:
            spec = spec._replace(tool_mode="envelope")
        else:
            say(f"The server says that {spec.name} has no tool calls. Try --tool-mode envelope.")
    window = spec.context_window
    if spec.auto_window and spec.provider == OLLAMA:
        window = facts.preferred_window or window or OLLAMA_WINDOW
    elif spec.auto_window:
        window = facts.window or window
    if window and facts.window and window > facts.window:
        if not spec.auto_window:
            say(f"The window of {spec.name} holds only {facts.window:,} tokens.")
        window = facts.window
    can_think = spec.can_think if facts.can_think is None else facts.can_think
    return spec._replace(context_window=window, can_think=can_think)

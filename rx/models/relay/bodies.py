"""The request that one model gets for a client's."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple, cast

from rx.core.events import Json, ToolSpec
from rx.models.relay import history
from rx.models.relay.completion import Completion, text_of
from rx.models.relay.dialects import wording
from rx.models.relay.enveloping import Envelope, with_calls_as_text
from rx.models.spec import Spec, provider_of
from rx.models.values import encode
from rx.models.wire import Preamble, wire_of

_LEVELS = {"none": None, "minimal": "low", "xhigh": "high", "max": "high"}
_THREAD_CHARACTERS = 2000


class Prepared(NamedTuple):
    body: bytes
    envelope: Envelope | None
    stop: Sequence[str]  # those that the server won't watch for
    ignored: Sequence[str]


def prepare(asked: Completion, spec: Spec, recall: history.Recall) -> Prepared:
    """Raises `Unsupported`."""
    history.require_readable(asked.messages, spec)
    provider, envelope, stop = provider_of(spec), None, asked.stop
    wire, is_same_wire = wire_of(provider), provider.wire == "chat_completions"
    lacks_choice = provider.wire == "ollama" and asked.tool_choice in ("none", "required")
    is_native = spec.tool_mode == "native" and not lacks_choice
    if asked.callable_tools and not is_native:
        envelope = Envelope(asked, union=provider.quirks.takes_union_schema)
        asked = envelope.completion()
    elif not (is_native and (asked.tools or is_same_wire)):
        asked = asked._replace(messages=with_calls_as_text(asked.messages), tools=())
    if asked.max_tokens and spec.max_output_tokens:
        asked = asked._replace(max_tokens=min(asked.max_tokens, spec.max_output_tokens))
    spec = _fitted(spec, asked)
    worded = wording(asked, spec)
    system = "" if is_same_wire else history.system_of(asked.messages)
    tools = cast(Sequence[ToolSpec], asked.tools)
    body = _merged(wire.settings(spec, Preamble(system, tools, _thread(asked))), worded.fields)
    write = history.as_written if is_same_wire else history.translated
    entries = write(asked.messages, spec, wire, recall)
    body[wire.history_field] = [*body.get(wire.history_field, ()), *entries]
    return Prepared(encode(body), envelope, stop if envelope else worded.stop, worded.ignored)


def _fitted(spec: Spec, asked: Completion) -> Spec:
    """Envelope mode's own sampling and limits are for goals, and a client sets its own."""
    # A model that is made to call a tool may not think first.
    usual = None if asked.tools and asked.tool_choice == "required" else spec.effort
    return spec._replace(
        tool_mode="native",
        effort=_LEVELS.get(asked.effort, asked.effort) if asked.effort else usual,
        max_output_tokens=asked.max_tokens or spec.max_output_tokens,
    )


def _thread(asked: Completion) -> str:
    opening = text_of(asked.messages[0])[:_THREAD_CHARACTERS]
    return hashlib.sha256(encode(opening)).hexdigest()[:32]


def _merged(usual: Json, given: Json) -> Json:
    shared = (n for n, v in given.items() if isinstance(v, dict) and isinstance(usual.get(n), dict))
    return usual | given | {name: usual[name] | given[name] for name in shared}

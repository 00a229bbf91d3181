"""What fills a run's next request, by layer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rx.advisers.context import pack, tokens
from rx.advisers.context.gauge import Gauge
from rx.advisers.context.window import request_limit
from rx.core import events as ev
from rx.core.history import Message
from rx.core.runs import is_step
from rx.core.state import State

_LAYERS = {
    "L0": ("instructions", "tools", "goal", "your messages", "notices", "attachments", "plan"),
    "L1": ("replies and calls", "results", "notes"),
    "L2": ("summary", "files touched"),
}
_CARRIED_AS = {
    **dict.fromkeys(pack.NOTICES, "notices"),
    pack.ATTACHMENT: "attachments",
    pack.PLAN: "plan",
    pack.FILES: "files touched",
}


class Share(NamedTuple):
    layer: str
    name: str
    tokens: int


class Compacted(NamedTuple):
    seq: int
    after_step: int
    outputs_shortened: int
    messages_summarised: int


class Context(NamedTuple):
    window: int | None
    limit: int  # above which the conversation is compacted
    tokens: int
    is_calibrated: bool
    steps_in_full: int
    shares: list[Share]
    compactions: list[Compacted]


def context_of(state: State, events: Iterable[ev.Event]) -> Context:
    gauge, steps, compactions = Gauge(), 0, []
    for event in events:
        gauge.add(event)
        steps += is_step(event)
        if event.type == ev.ContextCompacted.type and event.run == state.run:
            outputs, drop = event.data.get("outputs", ()), event.data.get("drop", 0)
            compactions.append(Compacted(event.seq, steps, len(outputs), drop))
    reading, messages, sizes = gauge.read(state), state.history.messages(), Counter[str]()
    if state.settings:
        sizes["instructions"] = tokens.of_instructions(state.settings)
        sizes["tools"] = tokens.of_tools(state.settings)
    for name, size in _pieces(messages):
        sizes[name] += size
    scale = reading.size / max(sizes.total(), 1)
    shares = [
        Share(layer, name, round(sizes[name] * scale))
        for layer, names in _LAYERS.items()
        for name in names
        if sizes[name]
    ]
    window = state.settings.model.get("context_window") if state.settings else None
    return Context(
        window,
        request_limit(window, reading),
        sum(share.tokens for share in shares),
        reading.is_calibrated,
        sum(message.role == "assistant" for message in messages),
        shares,
        compactions,
    )


def _pieces(messages: Sequence[Message]) -> Iterator[tuple[str, int]]:
    lasting, said = pack.Lasting.of(messages).parts, "goal"
    plan_at = next((at for at, part in lasting if part.name == pack.PLAN), None)
    for at, message in enumerate(messages):
        size = tokens.of_message(message)
        if message.role == "tool":
            yield "results", size
        elif message.role == "assistant":
            plan = tokens.of_text(message.text) if at == plan_at else 0
            yield from (("plan", plan), ("replies and calls", size - plan))
        elif message.source == "user":
            yield said, size
            said = "your messages"
        elif message.source == pack.SUMMARY:
            for part in pack.parse(message.text):
                if part.name in _CARRIED_AS:
                    yield _CARRIED_AS[part.name], part.size
                    size -= part.size
            yield "summary", max(size, 0)
        else:
            yield (
                "attachments" if message.blocks else _CARRIED_AS.get(message.source, "notes"),
                size,
            )

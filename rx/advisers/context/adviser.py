"""Compacts a conversation before it outgrows the window, and again if the server says that it has.

A refused request is made again only after it has shrunk, so no refusal can repeat for ever.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rx.advisers.context import tokens
from rx.advisers.context.gauge import Estimator, Gauge, Reading
from rx.advisers.context.window import Overflow, Windows
from rx.core import events as ev
from rx.core.history import Message
from rx.core.interrupt import Interrupt
from rx.core.kernel import Record, decide
from rx.core.state import State, fold

if TYPE_CHECKING:
    from rx.advisers.context.summariser import Ask, Summariser

NAME = "context"
_LEAST_GAIN = 16
_WAY_OUT = "Choose a model with a larger window with -m, or start a goal with less text."


class ContextAdviser:
    """Give `add` each new event of the goal. `read_log` is for a resume or a change of window."""

    def __init__(
        self,
        ask: "Ask",
        read_log: Callable[[], Iterable[ev.Event]],
        interrupt: Interrupt,
        say: Callable[[str], None],
    ) -> None:
        self._ask, self._read_log, self._interrupt, self._say = ask, read_log, interrupt, say
        self._gauge, self._windows = Gauge(), Windows()
        self._window: int | None = None  # at the last step; 0 if unknown
        self._has_looked_back = self._has_warned = False
        self.add = self._gauge.add

    def advise(self, state: State) -> Sequence[ev.Payload]:
        if (settings := state.settings) is None:
            return ()
        may_go_on = state.ending is None or state.ending.reason == "model_error"
        if may_go_on and state.failure and state.failure.kind == "overflow":
            return self._recover(state, settings, state.failure)
        match decide(state):
            case Record(ev.ModelRequested()):
                return self._prepare(state, settings)
        return ()

    def _prepare(self, state: State, settings: ev.RunConfigured) -> Sequence[ev.Payload]:
        spec, window = settings.model, self._windows.of(settings.model)
        if not state.failure:
            window.accepted()
        reading, size = self._gauge.read(state), window.size(spec)
        if size and not self._has_looked_back:
            reading = self._look_back(state, reading, size)
        limit, window_before, self._window = window.limit(spec, reading), self._window, size or 0
        if reading.size > limit:
            if size and reading.size > size and _surely_exceeds(state, settings, size):
                return [ev.StopRequested("model_error", _too_long(reading, spec, size), NAME)]
            events = self._compact(state, spec, reading, limit)
        elif reading.estimate.carried and self._window != window_before:
            events = self._restore(state, spec, reading, limit)
        else:
            return ()
        # A summary that was broken off is left for a resume to write.
        return [self._interrupt.stop] if self._interrupt.stop else events

    def _look_back(self, state: State, reading: Reading, window: int) -> Reading:
        """A resumed run's last count is in the log, which is read only if the count may matter."""
        self._has_looked_back = True
        if reading.is_calibrated or not state.calls_made or reading.size < window // 4:
            return reading
        for event in self._read_log():
            self._gauge.add(event)
        return self._gauge.read(state)

    def _recover(
        self, state: State, settings: ev.RunConfigured, failure: ev.ModelFailed
    ) -> Sequence[ev.Payload]:
        spec, window = settings.model, self._windows.of(settings.model)
        overflow = Overflow.of(failure.error)
        reading = self._gauge.read(state, overflow.prompt)
        limit, caution = window.refused(spec, reading, overflow.window)
        size, events = window.size(spec), list[ev.Payload]()
        if size != spec.get("context_window"):
            # Logged, so that a resume knows it, and so that the reply's limit follows it.
            settings = replace(settings, model={**spec, "context_window": size})
            events.append(settings)
        shorter: Sequence[ev.Payload] = ()
        if not (size and _surely_exceeds(state, settings, size)):
            shorter = self._compact(state, settings.model, reading, limit)
        if self._interrupt.stop:
            return [settings, self._interrupt.stop]  # new settings take back the model's error
        if not shorter:
            # A stop, which is never shown if a fallback takes over.
            cause, _, step = failure.error.partition("\n")
            why = f"{cause}\n{_irreducible(reading)}, and nothing else is left to drop. {step}"
            return [settings, ev.StopRequested("model_error", why, NAME)]
        if caution:
            self._say(caution)
        return [*events, *shorter]

    def _compact(
        self, state: State, spec: ev.Json, reading: Reading, limit: int
    ) -> Sequence[ev.Payload]:
        from rx.advisers.context.compaction import compact

        limit = int(limit / reading.scale)
        summarise = partial(self._summariser.summarise, spec, limit)
        chosen = compact(state.history.messages(), limit - reading.estimate.fixed, summarise)
        events: list[ev.Payload] = [chosen.event, *chosen.images]
        for event in events:
            state = fold(state, event)
        if Estimator().of(state).total > reading.estimate.total - _LEAST_GAIN:
            return ()
        if chosen.cuts_an_attachment and not self._has_warned:
            self._has_warned = True
            self._say(
                "What was attached is too large for the window, so the model sees only part of it. "
                "It can read a file that lies in the workspace in pages."
            )
        return events

    def _restore(
        self, state: State, spec: ev.Json, reading: Reading, limit: int
    ) -> Sequence[ev.Payload]:
        from rx.advisers.context.compaction import restore

        def attached() -> list[Message]:
            own = (event.payload for event in self._read_log() if event.run == state.run)
            added = (m for m in own if isinstance(m, ev.MessageAdded) and m.source == "attachment")
            return [Message("user", m.text, m.source, blocks=m.blocks) for m in added]

        limit = int(limit / reading.scale)
        summarise = partial(self._summariser.summarise, spec, limit)
        room = limit - reading.estimate.fixed
        chosen = restore(state.history.messages(), attached, room, summarise)
        return [chosen.event, *chosen.images] if chosen else ()

    @cached_property
    def _summariser(self) -> "Summariser":
        from rx.advisers.context.summariser import Summariser

        return Summariser(self._ask)


def _surely_exceeds(state: State, settings: ev.RunConfigured, window: int) -> bool:
    """By a count so generous that no tokenizer does better. A closer case is the server's."""
    said = (m.text for m in state.history.newest_first() if m.role == m.source == "user")
    text = "".join([settings.system, *said]).encode(errors="replace")
    return len(text) // 5 + tokens.of_tools(settings) // 2 > window


def _too_long(reading: Reading, spec: ev.Json, window: int) -> str:
    holds, way_out = "holds", _WAY_OUT
    if spec.get("auto_window"):  # it may be no more than a guess from the model's name
        holds, way_out = "is taken to hold", f"If it holds more, give --context-window. {way_out}"
    return (
        f"{_irreducible(reading)}, and the window of {spec['name']} {holds} {window:,}.\n{way_out}"
    )


def _irreducible(reading: Reading) -> str:
    return (
        "The instructions, the goal and your messages can't be shortened. "
        f"They take about {round(reading.estimate.fixed * reading.scale):,} tokens"
    )

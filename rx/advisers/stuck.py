"""Notices a model that goes in circles: first it gets a note, then the run fails."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from rx.core.events import MessageAdded, Payload, StopRequested
from rx.core.history import Message
from rx.core.kernel import CHECK_FAILED
from rx.core.state import State

NAME = "stuck"
HANDOVER = "routing"  # the source of the note that a model gets when it takes over from a stuck one
NOTE_AT, FAIL_AT = 3, 6  # times round the same circle
LONGEST_CIRCLE = 3  # in steps

_NOTE = (
    "You are repeating the same calls and getting the same results. "
    "Try something different, or call `done` with success false if the goal cannot be met."
)


class StuckDetector:
    """Remembers steps as it first saw them: a small window is compacted before six rounds end."""

    def __init__(self) -> None:
        self._steps: list[list[object]] = []  # the newest first
        self._seen = ("", 0)  # a run, and its count of steps

    def _catch_up(self, state: State) -> bool:
        """False if there is no new step."""
        most, (run, seen) = FAIL_AT * LONGEST_CIRCLE, self._seen
        new = state.steps - seen if run == state.run and seen <= state.steps else most
        steps = list(islice(_steps_newest_first(state), min(new, most)))
        is_unbroken = len(steps) == new and not (state.history.last and _breaks(state.history.last))
        self._steps = (steps + self._steps * is_unbroken)[:most]
        self._seen = state.run, state.steps
        return new > 0

    def advise(self, state: State) -> Sequence[Payload]:
        last = state.history.last
        if state.ending or state.claim or state.active or last is None:
            return ()
        if not self._catch_up(state) or last.source == NAME:
            return ()
        steps = self._steps
        for length in range(1, LONGEST_CIRCLE + 1):
            run = _repeating(steps, length)
            if run >= FAIL_AT * length:
                what = "the same step" if length == 1 else f"the same {length} steps"
                summary = f"The model is stuck: it took {what} {FAIL_AT} times, to the same result."
                self._steps = []  # a model that takes over gets a fresh count
                return [StopRequested("failed", summary, NAME)]
            if run >= NOTE_AT * length:
                return [MessageAdded(_NOTE, NAME)] if run == NOTE_AT * length else ()
        return ()


def _repeating(steps: list[list[object]], length: int) -> int:
    """How many of the newest steps follow a pattern of that length."""
    run = length
    while run < len(steps) and steps[run] == steps[run - length]:
        run += 1
    return min(run, len(steps))


def _comparable(output: str) -> str:
    """Long output names a log file of its own call, which is no difference."""
    return re.sub(r"/logs/[\w.%-]+\.log\b", "", output) if "/logs/" in output else output


def _breaks(message: Message) -> bool:
    # A failing check has its own limit, which the user may have set higher than ours.
    return message.source in ("user", HANDOVER) or message.text.startswith(CHECK_FAILED)


def _steps_newest_first(state: State) -> Iterator[list[object]]:
    """Each step's calls and results, back to the user's latest message or a handover."""
    step: list[object] = []
    for message in state.history.newest_first():
        if _breaks(message):
            return
        if message.role == "tool":
            step.append((message.calls[0].name, message.calls[0].args, _comparable(message.text)))
        elif message.role == "assistant":
            yield step
            step = []

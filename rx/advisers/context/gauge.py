"""The size of a run's next request, at a cost that does not grow with the run."""

from typing import NamedTuple

from rx.advisers.context import tokens
from rx.core import events as ev
from rx.core.history import History
from rx.core.runs import is_aside
from rx.core.state import State

# A count further than this from the estimate is no count of the whole prompt: some servers leave
# out what they had cached.
_CREDIBLE = 4


def model_key(spec: ev.Json) -> tuple[object, ...]:
    return spec.get("provider"), spec.get("name"), spec.get("base_url")


class Estimate(NamedTuple):
    total: int
    at_last_reply: int  # of the request that the newest reply answered
    fixed: int  # instructions, tools and the user's messages, which no compaction shortens
    carried: int  # attachments and the summary


class Estimator:
    """Weighs only the messages that are new since it was last asked."""

    def __init__(self) -> None:
        self._history, self._sums = History(), Estimate(0, 0, 0, 0)
        self._settings_digest, self._preamble = "", 0

    def of(self, state: State) -> Estimate:
        if state.settings and state.settings_digest != self._settings_digest:
            self._preamble = tokens.of_instructions(state.settings)
            self._preamble += tokens.of_tools(state.settings)
            self._settings_digest = state.settings_digest
        new, link = [], state.history
        while link is not self._history and link.before and link.last:
            new.append(link.last)
            link = link.before
        total, at_last_reply, fixed, carried = self._sums if link is self._history else (0, 0, 0, 0)
        for message in reversed(new):
            size = tokens.of_message(message)
            if message.role == "assistant":
                at_last_reply = total
            elif message.source == "user":
                fixed += size
            elif message.source in ("attachment", "summary"):
                carried += size
            total += size
        self._history, self._sums = state.history, Estimate(total, at_last_reply, fixed, carried)
        preamble = self._preamble
        return Estimate(preamble + total, preamble + at_last_reply, preamble + fixed, carried)


class Reading(NamedTuple):
    size: int  # in the model's own tokens, as far as they are known
    scale: float  # the model's tokens for an estimated one; never below 1, to err on the safe side
    estimate: Estimate
    is_calibrated: bool


class _Count(NamedTuple):
    model: tuple[object, ...]
    counted: int
    estimated: int


class Gauge:
    """An estimate, corrected by the server's count of the latest request. Give `add` each event."""

    def __init__(self) -> None:
        self._estimator = Estimator()
        self._counted: tuple[str, str, int] | None = None  # the run, the model and its count
        self._scales: dict[tuple[object, ...], float] = {}
        self._latest, self._is_stuck = _Count((), 0, 0), False

    def add(self, event: ev.Event) -> None:
        if event.type == ev.ContextCompacted.type:
            self._counted = None
        elif event.type == ev.ModelReplied.type and not is_aside(event.run):
            count = (event.data.get("usage") or {}).get("input_tokens")
            self._counted = (event.run, event.data["model"], count) if count else None

    def read(self, state: State, counted: int | None = None) -> Reading:
        """`counted` is the server's count of this very request, which it refused."""
        spec = state.settings.model if state.settings else {}
        estimate, key = self._estimator.of(state), model_key(spec)
        covered = estimate.total
        if not counted and self._counted and self._counted[:2] == (state.run, spec.get("name")):
            counted, covered = self._counted[2], estimate.at_last_reply
            counted = counted if self._follows_the_request(_Count(key, counted, covered)) else None
        if not counted or counted * _CREDIBLE < covered:
            scale = self._scales.get(key, 1)
            return Reading(round(estimate.total * scale), scale, estimate, False)
        counted = min(counted, covered * _CREDIBLE)
        scale = self._scales[key] = max(counted / covered, 1)
        return Reading(counted + round((estimate.total - covered) * scale), scale, estimate, True)

    def _follows_the_request(self, count: _Count) -> bool:
        """Some servers report a fixed number, or only what they had not cached."""
        before, self._latest = self._latest, count
        if count != before:
            is_fixed = count.counted == before.counted
            has_fallen = count.counted < before.counted and count.estimated > before.estimated
            self._is_stuck = count.model == before.model and (is_fixed or has_fallen)
            if self._is_stuck and is_fixed:
                self._scales.pop(count.model, None)
        return not self._is_stuck

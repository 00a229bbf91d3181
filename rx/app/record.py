"""Folds a stored goal back into what is needed to go on with it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from rx.core.errors import ImpossibleEvent, StoreError
from rx.core.events import MAIN, Event, Json, RunConfigured
from rx.core.history import Call
from rx.core.state import DONE, FINAL, State, fold

WORKER_ATTACHED = "worker.attached"


class GoalRecord:
    def __init__(self) -> None:
        self.state = State()
        self.last: Event | None = None
        self.stop: Event | None = None  # main's latest `run.stopped`
        self.place: Json = {}

    def absorb(self, events: Iterable[Event]) -> Iterator[Event]:
        """Fold events as they pass, so that one reading of a long log serves several readers."""
        for event in events:
            try:
                if event.seq != self.last_seq + 1:
                    raise ImpossibleEvent(f"event {self.last_seq + 1} is missing")
                if event.run == MAIN:
                    self.state = fold(self.state, event.payload)
            except (ImpossibleEvent, LookupError, TypeError, AttributeError) as error:
                raise StoreError(
                    f"The log of goal {event.goal} is damaged at seq {event.seq}: {error}. "
                    f"`rx log {event.goal}` still shows it; start a new goal to go on."
                ) from error
            self.last = event
            if event.run == MAIN and event.type == WORKER_ATTACHED:
                self.place = event.data
            elif event.run == MAIN and event.type == "run.stopped":
                self.stop = event
            yield event

    @classmethod
    def of(cls, events: Iterable[Event]) -> "GoalRecord":
        record = cls()
        for _ in record.absorb(events):
            pass
        return record

    @property
    def last_seq(self) -> int:
        return self.last.seq if self.last else 0

    @property
    def settings(self) -> RunConfigured:
        if self.state.settings is None:
            raise StoreError("The goal's log has no settings. Start a new goal.")
        return self.state.settings

    @property
    def finished(self) -> bool:
        return self.state.stopped is not None and self.state.stopped.reason in FINAL


def open_call(state: State) -> Call | None:
    """The call that a worker may be running."""
    active = state.checking or state.active
    cleared = active and active.clearance == "allow" and active.call.name != DONE
    return active.call if active and cleared else None


class Tally:
    """A goal's totals, over all of its runs. Time spent stopped or dead is not counted."""

    def __init__(self) -> None:
        self.steps = self.input_tokens = self.output_tokens = self.replies_without_usage = 0
        self._seconds, self._since, self._until = 0.0, "", ""

    def add(self, event: Event) -> None:
        if event.type == "model.replied":
            usage = event.data.get("usage") or {}
            self.steps += 1
            self.input_tokens += usage.get("input_tokens") or 0
            self.output_tokens += usage.get("output_tokens") or 0
            self.replies_without_usage += usage.get("input_tokens") is None
        elif event.run == MAIN and event.type in ("goal.started", "goal.resumed"):
            self._seconds, self._since = self.seconds, event.at
        self._until = event.at

    @property
    def seconds(self) -> float:
        try:
            spell = datetime.fromisoformat(self._until) - datetime.fromisoformat(self._since)
        except (ValueError, TypeError):
            return self._seconds
        return self._seconds + max(spell.total_seconds(), 0)

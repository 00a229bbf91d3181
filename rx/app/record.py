"""Folds a stored goal back into what is needed to go on with it."""

from collections.abc import Iterable, Iterator

from rx.app.clearances import Clearances
from rx.app.lineage import DELEGATE, FLOW_STARTED, is_sub_run
from rx.app.options import HERE
from rx.app.progress import FlowProgress
from rx.app.tally import Tally
from rx.app.timeline import WORKER_ATTACHED, Timeline
from rx.core.errors import ImpossibleEvent, StoreError
from rx.core.events import MAIN, Event, Json, RunConfigured
from rx.core.history import Call
from rx.core.runs import Runs, is_aside
from rx.core.state import DONE, FINAL, State
from rx.host.registry import BUILT_IN

CLOSED_OUTPUT = "closed output"
_LEAVE_JOBS = ("SIGHUP", CLOSED_OUTPUT)  # these stops end no process, and nor does waiting


class GoalRecord:
    def __init__(self) -> None:
        self.runs = Runs()
        self.text = ""
        self.last: Event | None = None
        self.stop: Event | None = None  # main's latest `run.stopped`
        self.place: Json = {}
        self.tally, self.clearances = Tally(), Clearances()
        self.timeline = Timeline()
        self.flow: FlowProgress | None = None
        self._sub_runs: dict[str, None] = {}  # the one that has asked last is the last
        self._has_jobs = False  # started in the background, and not known to the model as ended

    def absorb(self, events: Iterable[Event]) -> Iterator[Event]:
        """Fold events as they pass, so that one reading of a long log serves several readers."""
        for event in events:
            try:
                if event.seq != self.last_seq + 1:
                    raise ImpossibleEvent(f"event {self.last_seq + 1} is missing")
                if not is_aside(event.run):
                    self._follow(event)
                self.keep_up(event)
            except (ImpossibleEvent, LookupError, TypeError, AttributeError) as error:
                raise StoreError(
                    f"The log of goal {event.goal} is damaged at seq {event.seq}: {error}. "
                    f"`rx log {event.goal}` still shows it; start a new goal to go on."
                ) from error
            self.last = event
            yield event

    def keep_up(self, event: Event) -> None:
        """The part that goes on while a runner has the state."""
        self.tally.add(event)
        self.clearances.add(event)
        self.timeline.add(event)
        if self.flow:
            self.flow.add(event)
        elif event.type == FLOW_STARTED:
            self.flow = FlowProgress(event.data)

    def _follow(self, event: Event) -> None:
        if event.type == "goal.started":
            self.text = event.data["text"]
        elif event.type == "tool.finished":
            self._has_jobs = self._has_jobs or "log" in event.data.get("details", ())
        elif event.type == "goal.resumed" and self.jobs_were_ended:
            self._has_jobs = False
        elif event.type == WORKER_ATTACHED and event.run == MAIN:
            self.place = event.data
        elif event.type == "model.requested" and is_sub_run(event.run):
            self._sub_runs.pop(event.run, None)
            self._sub_runs[event.run] = None
        elif event.type == "tool.requested" and is_sub_run(event.run):
            self._sub_runs.setdefault(event.run)
        elif event.type == "run.stopped" and event.run == MAIN:
            self.stop = event
        self.runs.add(event.run, event.payload)

    @property
    def state(self) -> State:
        """Of the working run."""
        return self.runs.working

    @property
    def latest_state(self) -> State:
        """Of the run that has asked a model last, asides apart."""
        latest = next(reversed(self._sub_runs), None) if self.flow else None
        return self.runs.state_of(latest) if latest else self.state

    @property
    def open_states(self) -> list[State]:
        """Of each run with a call that runs, or waits for an answer."""
        states = (self.state, *map(self.runs.state_of, sorted(self._sub_runs)))
        return [s for s in states if s.checking or (s.active and not _delegates(s, s.active.call))]

    @property
    def open_call(self) -> Call | None:
        """One that a worker may be running."""
        for state in self.open_states:
            active = state.checking or state.active
            if active and active.clearance == "allow" and active.call.name != DONE:
                return active.call
        return None

    @property
    def jobs_were_ended(self) -> bool:
        stopped = self.state.stopped
        if stopped is None or stopped.reason == "waiting":
            return False
        return self._has_jobs and stopped.source not in _LEAVE_JOBS

    @property
    def may_have_processes(self) -> bool:
        stopped = self.state.stopped
        return stopped is None or stopped.reason == "waiting" or stopped.source in _LEAVE_JOBS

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


def near_workspace(options: Json) -> str | None:
    """The folder that a run's tools work in, if that is on this machine."""
    return (
        options.get("copy") or options.get("workspace") if options.get("worker") in HERE else None
    )


def offers_delegate(options: Json) -> bool:
    """A program's own function may have that name."""
    return bool(options.get("tools", {}).get(DELEGATE, {}).get("type") == BUILT_IN)


def _delegates(state: State, call: Call) -> bool:
    """Once cleared, such a call is only its child's run."""
    is_cleared = state.active and state.active.clearance == "allow" and call.name == DELEGATE
    return bool(is_cleared and state.settings and offers_delegate(state.settings.options))

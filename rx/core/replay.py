"""Runs the kernel over a finished log, and holds every event to what it decides.

Outcomes and verdicts are read, never recomputed. They are checked only for standing where the
kernel needed them; an edit to one shows in the first decision or digest that depends on it.
"""

from rx.core import events as ev
from rx.core.errors import ImpossibleEvent, RxError, StoreError
from rx.core.kernel import AskModel, Decision, Halt, Need, Record, Review, RunTool, decide
from rx.core.runs import Runs, is_step


class Divergence(RxError):
    def __init__(self, seq: int, why: str) -> None:
        super().__init__(f"Replay differs at seq {seq}: {why}.")
        self.seq, self.why = seq, why


class Replay:
    def __init__(self) -> None:
        self.runs = Runs()
        self.goal = ""
        self.seq = 0
        self.steps = 0

    def feed(self, event: ev.Event) -> None:
        if event.seq != self.seq + 1:
            why = f"seq {self.seq + 1} should come here, so an event is missing or out of order"
            raise Divergence(event.seq, why)
        if (event.seq == 1) != (event.type == ev.GoalStarted.type):
            raise Divergence(event.seq, "a log has one goal.started, and it comes first")
        if self.seq and event.goal != self.goal:
            raise Divergence(event.seq, f"it belongs to goal {event.goal}, not {self.goal}")
        state = self.runs.state_of(event.run)
        try:
            payload = event.payload
            if not _comes_from_outside(payload):
                _hold_to(decide(state), payload)
            self.runs.add(event.run, payload)
        except ImpossibleEvent as error:
            raise Divergence(event.seq, str(error)) from error
        except StoreError as error:
            raise StoreError(f"Event {event.seq} can't be read. {error}") from error
        self.goal, self.seq = event.goal, event.seq
        self.steps += is_step(event)


def _comes_from_outside(event: ev.Payload) -> bool:
    if isinstance(event, ev.MessageAdded):
        return event.source != "kernel"
    decided = ev.ModelRequested | ev.ToolRequested | ev.RunStopped
    needed = ev.ModelReplied | ev.ModelFailed | ev.CallReviewed | ev.ToolFinished
    return not isinstance(event, decided | needed)


def _hold_to(decision: Decision, event: ev.Payload) -> None:
    match decision, event:
        case Need(AskModel()), ev.ModelReplied() | ev.ModelFailed():
            return
        case Need(Review(call)), ev.CallReviewed() if event.call == call.id:
            return
        case Need(RunTool(call)), ev.ToolFinished() if event.call == call.id:
            return
        case Record(decided), _ if decided.type == event.type:
            ours, logged = ev.data_of(decided), ev.data_of(event)
            for name in ours:
                if ours[name] != logged[name]:
                    raise ImpossibleEvent(
                        f"{event.type} has {name} {logged[name]!r:.80}, "
                        f"but the events before it give {ours[name]!r:.80}"
                    )
            return
    raise ImpossibleEvent(f"the log has {event.type} where {_describe(decision)} follows")


def _describe(decision: Decision) -> str:
    match decision:
        case Record(event):
            return event.type
        case Need(Review(call)):
            return f"the review of call {call.id}"
        case Need(RunTool(call)):
            return f"the result of call {call.id}"
        case Halt():
            return "nothing"
    return "the model's reply"

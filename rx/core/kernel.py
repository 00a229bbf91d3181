"""What a run does next, as a pure function of its state.

- An effect is needed only after its request has been recorded.
- `done` is a claim: it holds only if nothing beside it failed and the check passes.
- Replay compares what is decided here with old logs, word for word. A change of behaviour or of
  wording needs a new `RULES`, with the old one kept for the runs that follow it.
"""

from typing import NamedTuple

from rx.core import events as ev
from rx.core.errors import ImpossibleEvent
from rx.core.history import Call
from rx.core.prompt import request_digest
from rx.core.state import CHECK, DONE, Active, State


class AskModel(NamedTuple): ...


class Review(NamedTuple):
    call: Call


class RunTool(NamedTuple):
    call: Call
    resumed: bool


class Record(NamedTuple):
    event: ev.Payload


class Need(NamedTuple):
    effect: AskModel | Review | RunTool


class Halt(NamedTuple):
    outcome: ev.RunStopped


Decision = Record | Need | Halt

CHECK_FAILED = "The check failed. "
_NOTES = {
    "reminder": "Call a tool to go on, or call `done` if the goal is met.",
    "empty": "Your reply was empty. Call a tool to go on, or call `done` if the goal is met.",
    "cut_off": "Your reply was cut off by the token limit, so none of it was run. "
    "Reply again more briefly; write a long file in several smaller calls.",
}


def decide(s: State) -> Decision:
    if s.stopped:
        return Halt(s.stopped)
    if s.settings is None:
        raise ImpossibleEvent("the run has no settings")
    if s.ending:
        return _wind_down(s, s.ending)
    if s.asking:
        return Need(AskModel())
    if s.checking:
        return Need(RunTool(s.checking.call, s.checking.resumed))
    if s.active:
        return _advance(s, s.settings, s.active)
    if s.queue:
        return _request(s.queue[0])
    if s.claim:
        return _judge_claim(s, s.settings, s.claim.summary, s.claim.before_work)
    if s.owed:
        return Record(ev.MessageAdded(_NOTES[s.owed], "kernel"))
    if s.steps >= s.settings.max_steps:
        return Record(ev.RunStopped("limit", f"Reached the step limit ({s.settings.max_steps})."))
    return Record(ev.ModelRequested(request_digest(s)))


def _request(call: Call) -> Record:
    return Record(ev.ToolRequested(call.id, call.name, call.args))


def _answer(call: Call, status: ev.Status, output: str) -> Record:
    return Record(ev.ToolFinished(call.id, status, output))


def _wind_down(s: State, ending: ev.RunStopped) -> Record:
    """Answer the calls that will never run. One that may be running is left for a resume."""
    cleared = s.active and s.active.clearance == "allow" and not s.active.call.fault
    running = s.checking or (cleared and s.active and s.active.call.name != DONE)
    if ending.reason == "waiting" or running or not (s.active or s.queue):
        return Record(ending)
    if s.active:
        return _answer(s.active.call, "cancelled", "Not run: the goal was stopped first.")
    return _request(s.queue[0])


def _advance(s: State, settings: ev.RunConfigured, active: Active) -> Decision:
    call = active.call
    if call.fault:
        return _answer(call, "error", call.fault)
    if active.clearance is None:
        return Need(Review(call))
    if active.clearance == "deny":
        return _answer(call, "denied", f"Denied. {active.reason}".strip())
    if active.clearance == "ask":
        summary = f"The call to {call.name} needs approval. {active.reason}".strip()
        return Record(ev.RunStopped("waiting", summary))
    if call.name == DONE:
        return _judge_done(s, settings, call)
    return Need(RunTool(call, active.resumed))


def _judge_done(s: State, settings: ev.RunConfigured, call: Call) -> Record:
    if s.call_failed:
        return _answer(
            call, "error", "Refused: another call in this reply failed. Read its result."
        )
    if s.held:
        return _answer(call, "error", "Refused: a new message follows. Read it first.")
    if not settings.check or not call.args.get("success", True):
        return _answer(call, "ok", "Recorded.")
    if s.verdict is None:
        return _request_check(s, settings.check)
    if s.verdict.status == "ok":
        return _answer(call, "ok", "The check passed.")
    return _answer(call, "error", _check_failed(settings.check, s.verdict))


def _judge_claim(s: State, settings: ev.RunConfigured, summary: str, first: bool) -> Record:
    if not settings.check:
        if first:  # the check was taken away before it had run
            return Record(ev.MessageAdded(_NOTES["reminder"], "kernel"))
        return Record(ev.RunStopped("done", summary))
    if s.verdict is None:
        return _request_check(s, settings.check)
    if s.verdict.status == "ok":
        return Record(ev.RunStopped("done", summary, verified=True))
    return Record(ev.MessageAdded(_check_failed(settings.check, s.verdict), "kernel"))


def _request_check(s: State, command: str) -> Record:
    return _request(Call(s.call_id(), CHECK, {"command": command}))


def _check_failed(command: str, verdict: ev.ToolFinished) -> str:
    return f"{CHECK_FAILED}`{command}` gave:\n{verdict.output}\nFix the cause, then call `done`."

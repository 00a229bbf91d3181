"""A run's state, as a fold of its events.

- `fold` is pure, and costs the same at any step.
- Every call in the history gets exactly one result, straight after its reply: a message that
  arrives in between is held back.
- An event that cannot follow from the state is refused by name.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

from rx.core import events as ev
from rx.core.errors import ImpossibleEvent, StoreError
from rx.core.history import Call, History, Message, digest_of

DONE, CHECK = "done", "check"
FINAL = ("done", "failed")
_CHECK_RERUNS = 2


class Active(NamedTuple):
    """A requested call that has no result yet."""

    call: Call
    clearance: Literal["allow", "deny", "ask"] | None
    reason: str = ""
    resumed: bool = False  # an earlier process may have started it


class Claim(NamedTuple):
    """A claim of success that no `done` call carries: plain replies, or `--check-first`."""

    summary: str
    before_work: bool = False


class State(NamedTuple):
    run: str = ev.MAIN
    settings: ev.RunConfigured | None = None
    settings_digest: str = ""
    history: History = History()
    held: tuple[Message, ...] = ()
    steps: int = 0  # since the user's latest message
    calls_made: int = 0
    asking: bool = False
    failure: ev.ModelFailed | None = None
    owed: Literal["reminder", "empty", "cut_off"] | None = None
    draft: str = ""  # the plain reply that was answered with a reminder
    queue: tuple[Call, ...] = ()
    active: Active | None = None
    call_failed: bool = False
    claim: Claim | None = None
    checking: Active | None = None
    checks_lost: int = 0
    verdict: ev.ToolFinished | None = None  # of the check, on the current claim
    failed_checks: History = History()
    ending: ev.RunStopped | None = None
    stopped: ev.RunStopped | None = None

    def call_id(self, ahead: int = 1) -> str:
        return f"{'' if self.run == ev.MAIN else self.run + '.'}c{self.calls_made + ahead}"


def fold(state: State, event: ev.Payload) -> State:
    s, settings = state, state.settings
    match event:
        case ev.Other():
            return s
        case ev.GoalStarted() if not s.history.last:
            return _add_message(s, Message("user", event.text, "user"))
        case ev.RunConfigured() if not s.asking:
            return _configure(s, event)
        case _ if settings is None:
            pass
        case ev.GoalResumed():
            return _resume(s)
        case _ if s.stopped:
            pass
        case ev.ModelRequested() if not (s.asking or s.active or s.queue):
            return s._replace(asking=True, failure=None)
        case ev.ModelReplied() if s.asking:
            return _take_reply(s, settings, event)
        case ev.ToolRequested() if not s.active and s.queue and s.queue[0].id == event.call:
            # A run that is ending clears nothing: it requests a call only to cancel it.
            active = Active(s.queue[0], None if settings.gated or s.ending else "allow")
            return s._replace(active=active, queue=s.queue[1:])
        case ev.ToolRequested() if event.name == CHECK and not s.checking:
            check = Active(Call(event.call, CHECK, event.args), "allow")
            return s._replace(checking=check, calls_made=s.calls_made + 1)
        case ev.ToolFinished() if s.checking and s.checking.call.id == event.call:
            return _finish_check(s, settings, s.checking.call, event)
        case ev.ToolFinished() if s.active and s.active.call.id == event.call:
            return _finish_call(s, s.active.call, event)
        case ev.CallReviewed() if s.active and _awaits(s.active, event.call, None):
            return s._replace(active=Active(s.active.call, event.verdict, event.reason))
        case ev.ApprovalAnswered() if s.ending and s.ending.reason != "waiting":
            return s  # too late: the call is being cancelled
        case ev.ApprovalAnswered() if s.active and _awaits(s.active, event.call, "ask"):
            answered = Active(s.active.call, "allow" if event.approved else "deny", event.reason)
            return s._replace(active=answered)
        case ev.ApprovalAnswered():
            return s  # another person answered first
        case ev.ModelFailed() if s.asking:
            stop = ev.RunStopped("model_error", event.error, retryable=event.retryable)
            ending = stop if event.retry_in_s is None else None
            return s._replace(asking=False, failure=event, ending=ending)
        case ev.MessageAdded() if not s.asking:
            return _add_message(s, Message("user", event.text, event.source, blocks=event.blocks))
        case ev.ContextCompacted() if not (s.asking or s.active or s.queue):
            return _forgive_failure(s)._replace(history=s.history.compact(event))
        case ev.StopRequested():
            again = event.retryable or event.reason in ("waiting", "interrupted")
            stop = replace(ev.RunStopped(**ev.data_of(event)), retryable=again)
            return s._replace(asking=False, ending=s.ending or stop)
        case ev.RunStopped():
            return s._replace(stopped=event, ending=event)
    raise ImpossibleEvent(f"a {event.type} event cannot happen here")


def _awaits(active: Active, call: str, clearance: str | None) -> bool:
    return active.call.id == call and active.clearance == clearance


def _configure(s: State, settings: ev.RunConfigured) -> State:
    if settings.rules > ev.RULES:
        raise StoreError(f"The run follows rules {settings.rules}, of a newer rx. Upgrade rx.")
    if s.settings is None and settings.check and settings.check_first:
        s = s._replace(claim=Claim("The check already passes.", before_work=True))
    if s.settings and s.settings.check != settings.check:
        s = s._replace(verdict=None, failed_checks=History())
    digest = digest_of(settings.system, settings.tools, settings.model)
    return _forgive_failure(s)._replace(settings=settings, settings_digest=digest)


def _forgive_failure(s: State) -> State:
    """A request that has changed deserves another try."""
    refused = s.ending and s.ending.reason == "model_error"
    return s._replace(failure=None, ending=None if refused else s.ending)


def _resume(s: State) -> State:
    active, checking = (
        call._replace(resumed=True) if call and call.clearance == "allow" else call
        for call in (s.active, s.checking)
    )
    ending = s.ending if s.ending and s.ending.reason in FINAL else None
    s = s._replace(active=active, checking=checking, checks_lost=0, ending=ending)
    return s._replace(asking=False, failure=None, stopped=None)


def _add_message(s: State, message: Message) -> State:
    if message.source == "kernel":
        s = s._replace(owed=None, claim=None, verdict=None)
    if message.source == "user":
        ending = None if s.ending and s.ending.reason in FINAL else s.ending
        s = s._replace(steps=0, owed=None, draft="", claim=None, verdict=None, ending=ending)
        s = s._replace(failed_checks=History())
    if s.active or s.queue:
        return s._replace(held=(*s.held, message))
    return s._replace(history=s.history.add(message))


def _take_reply(s: State, settings: ev.RunConfigured, reply: ev.ModelReplied) -> State:
    calls = [
        Call(s.call_id(n), c["name"], c["args"], c.get("wire_id", ""), c.get("fault", ""))
        for n, c in enumerate(() if reply.cut_off else reply.calls, 1)
    ]
    message = Message("assistant", reply.text, reply.provider, calls, blocks=reply.blocks)
    # `done` goes last, so that it is judged with every other result of its reply known.
    queue = tuple(sorted(calls, key=lambda call: call.name == DONE))
    s = s._replace(
        history=s.history.add(message),
        steps=s.steps + 1,
        calls_made=s.calls_made + len(calls),
        queue=queue,
        asking=False,
        call_failed=False,
        verdict=None,
    )
    text = reply.text.strip()
    if queue:
        return s._replace(draft="") if s.draft and queue[0].name != DONE else s
    if reply.cut_off or not text:
        return s._replace(owed="cut_off" if reply.cut_off else "empty")
    if settings.remind and not s.draft:
        return s._replace(owed="reminder", draft=text)
    return s._replace(claim=Claim(_answer(s.draft, text)), draft="")


def _answer(draft: str, summary: str) -> str:
    if draft in summary:
        return summary
    return draft if summary in draft else f"{draft}\n\n{summary}"


def _finish_call(s: State, call: Call, result: ev.ToolFinished) -> State:
    message = Message("tool", result.output, "", (call,), result.status, result.blocks)
    if call.name == DONE and result.status == "ok":
        summary = _answer(s.draft, str(call.args.get("summary", "")))
        reason: ev.Reason = "done" if call.args.get("success", True) else "failed"
        verified = reason == "done" and s.verdict is not None
        s = s._replace(ending=ev.RunStopped(reason, summary, verified, explicit_done=True))
    if call.name == DONE and s.verdict:
        s = s._replace(draft="", verdict=None)
    return s._replace(
        history=s.history.add(message, *(() if s.queue else s.held)),
        held=s.held if s.queue else (),
        active=None,
        call_failed=s.call_failed or result.status != "ok",
    )


def _finish_check(s: State, settings: ev.RunConfigured, call: Call, got: ev.ToolFinished) -> State:
    s = s._replace(checking=None)
    if got.status == "cancelled" or call.args.get("command") != settings.check:
        return s
    if got.status == "unknown" and s.checks_lost < _CHECK_RERUNS:
        return s._replace(checks_lost=s.checks_lost + 1)
    if got.status != "ok" and not (s.claim and s.claim.before_work):
        s = s._replace(failed_checks=s.failed_checks.add(Message("tool", got.output)))
    return s._replace(verdict=got, checks_lost=0)

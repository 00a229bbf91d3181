"""The real kernel and runner between scripted ports, for tests that need no process."""

from collections import deque

from rx.core import events as ev
from rx.core.interrupt import Interrupt
from rx.core.journal import Journal
from rx.core.replay import Replay
from rx.core.runner import Ports, Runner
from rx.core.state import State, fold
from rx.stores.memory import MemoryStore

GOAL = "g"
NOW = "2026-01-01T00:00:00.000Z"


def said(text="", *calls, cut_off=False, blocks=()):
    usage = {"input_tokens": 1, "output_tokens": 1}
    return ev.ModelReplied("fake", "m", 1, usage, text, list(calls), cut_off, blocks=list(blocks))


def use(name, fault=None, **args):
    return {"name": name, "args": args} | ({"fault": fault} if fault else {})


def finish(summary="Done.", **more):
    return said("", use("done", summary=summary, **more))


def failure(retry_in_s=None, kind="server"):
    return ev.ModelFailed("fake", "m", 1, "It broke.", kind, True, retry_in_s)


def settings(**chosen):
    usual = {"system": "Be brief.", "tools": [], "model": {"name": "m"}, "max_steps": 20}
    return ev.RunConfigured(**{**usual, **chosen})


def assert_well_formed(messages):
    """What a strict server demands: every call is answered once, before anything else is said."""
    unanswered = set()
    for message in messages:
        if message.role == "tool":
            assert message.calls[0].id in unanswered, "a result with no call"
            unanswered.remove(message.calls[0].id)
        else:
            assert not unanswered, "an unanswered call"
            unanswered = {call.id for call in message.calls}
    assert not unanswered, "an unanswered call"


class Rig:
    """Tools succeed, except that the command `false` fails and the check follows `checks`."""

    def __init__(self, *replies, checks=(), gate=None, advisers=(), subscribers=()):
        self.replies, self.checks = deque(replies), deque(checks)
        self.verdicts, self.advisers, self.subscribers = gate, advisers, subscribers
        self.store, self.requests, self.ran = MemoryStore(), [], []
        self.during_call = lambda call: None

    def start(self, **chosen):
        gated = self.verdicts is not None
        return self._run([ev.GoalStarted("the goal", "/w"), settings(gated=gated, **chosen)])

    def resume(self, *events):
        return self._run([ev.GoalResumed(), *events])

    def _run(self, opening):
        self.interrupt = Interrupt()
        journal = Journal(
            self.store, GOAL, last_seq=len(self.log), now=lambda: NOW, subscribers=self.subscribers
        )
        ports = Ports(self, self, self.interrupt, self, self.advisers)
        outcome = Runner(journal, self.state, ports).run(opening)
        replay = Replay()
        for event in self.store.read(GOAL):
            replay.feed(event)
        assert replay.runs.main.stopped == outcome
        return outcome

    @property
    def log(self):
        return [event.payload for event in self.store.read(GOAL)]

    @property
    def state(self):
        state = State()
        for event in self.log:
            state = fold(state, event)
        return state

    @property
    def results(self):
        names = {e.call: e.name for e in self.log if isinstance(e, ev.ToolRequested)}
        return [(names[e.call], e.status) for e in self.log if isinstance(e, ev.ToolFinished)]

    def texts(self, request=-1):
        return [message.text for message in self.requests[request].messages]

    def post(self, payload):
        self.store.post(GOAL, payload)

    def reply(self, request, on_delta):
        assert_well_formed(request.messages)
        self.requests.append(request)
        reply = self.replies.popleft()
        return reply() if callable(reply) else reply

    def run(self, call, *, resumed, on_delta, interrupt):
        if resumed:
            return ev.ToolFinished(call.id, "unknown", "unknown")
        self.ran.append(call.args.get("command", call.name))
        self.during_call(call)
        if interrupt.stop:
            return ev.ToolFinished(call.id, "cancelled", "cancelled")
        if call.name == "check":
            return ev.ToolFinished(call.id, *self.checks.popleft())
        status = "error" if call.args.get("command") == "false" else "ok"
        return ev.ToolFinished(call.id, status, f"output of {call.args.get('command')}")

    def review(self, call, state):
        verdict = self.verdicts.get(call.args.get("command", call.name), "allow")
        return ev.CallReviewed(call.id, "fake", verdict, "It is risky." * (verdict != "allow"))


class Advice:
    def __init__(self, advise):
        self.advise = advise

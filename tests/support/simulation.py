"""The real kernel, runner and journal in a world that crashes, fails and interrupts by a seed.

Everything that happens follows from `(seed, crash_at)`, so a failure can be run again.
"""

import random
from collections import Counter
from dataclasses import replace

from rx.core import events as ev
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.journal import Journal
from rx.core.prompt import request_of
from rx.core.replay import Replay
from rx.core.runner import Ports, Runner
from rx.core.state import State, fold
from rx.stores.memory import MemoryStore
from tests.support.fakes import GOAL, NOW, assert_well_formed, failure, said, settings, use

CTRL_C = ev.StopRequested("interrupted", "Stopped.", "SIGINT")
HANG_UP = ev.StopRequested("interrupted", "Hung up.", "SIGHUP")
_MOST_LIVES = 2000


class Crash(BaseException):
    pass


class Simulation(MemoryStore):
    """It is the store, model, transport, gate and adviser at once.

    With `crash_at` it crashes once, at that point; else at random. A point lies before and after
    every write and every effect.
    """

    def __init__(self, seed, crash_at=None, runner=Runner):
        super().__init__()
        self._random, self._crash_at, self._runner = random.Random(seed), crash_at, runner
        self._crash_rate = self._random.choice((0.02, 0.05, 0.12)) if crash_at is None else 0
        self._worker_survives = self._random.random() < 0.5
        self._settings = settings(
            check=self._random.choice((None, "test")),
            check_first=self._chance(0.2),
            gated=self._chance(0.4),
            max_steps=self._random.randint(2, 6),
        )
        self.points = self.crashes = 0
        self.log, self.starts, self._spool = [], Counter(), {}
        self._posted, self._heard, self._requests, self._shown = [], set(), {}, []

    def live(self):
        """Start, then resume until the goal is over; then check everything."""
        for _ in range(_MOST_LIVES):
            try:
                outcome = self._one_life()
            except Crash:
                self.crashes += 1
                continue
            if outcome.reason in ("done", "failed", "limit"):
                self._check(outcome)
                return self
            asked = next((e for e in reversed(self.log) if isinstance(e, ev.CallReviewed)), None)
            if outcome.reason == "waiting" and self._chance(0.8):
                self.post(GOAL, ev.ApprovalAnswered(asked.call, self._chance(0.7)))
        raise AssertionError("the goal never ends")

    def _one_life(self):
        state, self._interrupt = State(), Interrupt()
        for event in self.log:
            state = fold(state, event)
        opening = [ev.GoalResumed()] if self.log else [ev.GoalStarted("g", "/w"), self._settings]
        journal = Journal(
            self, GOAL, last_seq=len(self.log), now=lambda: NOW, subscribers=[self._show]
        )
        ports = Ports(self, self, self._interrupt, self, [self])
        return self._runner(journal, state, ports).run(opening)

    def _chance(self, probability):
        return self._random.random() < probability

    def _point(self):
        self.points += 1
        luck = self._random.random()
        if self.points == self._crash_at or luck < self._crash_rate:
            raise Crash
        if luck > 0.985:
            stop = self._random.choice((CTRL_C, HANG_UP))
            self._interrupt.request(stop, cancels_call=stop is CTRL_C)
            self._interrupt.break_in()
        elif luck > 0.975 and self.log and len(self._posted) < 2:
            self._posted.append(f"message {len(self._posted)}")
            self.post(GOAL, ev.MessageAdded(self._posted[-1], "user"))

    def append(self, events, **options):
        self._point()
        super().append(events, **options)
        self.log += [event.payload for event in events]
        self._point()

    def _show(self, event):
        self._shown.append(event.seq <= len(self.log))

    def reply(self, request, on_delta):
        assert isinstance(self.log[-1], ev.ModelRequested), "asked before the request was durable"
        assert_well_formed(request.messages)
        self._requests[len(self.log)] = request
        self._heard.update(message.text for message in request.messages)
        self._point()
        reply = self._some_reply()
        self._point()
        return reply

    def _some_reply(self):
        luck, done = self._random.random(), use("done", summary="s", success=self._chance(0.9))
        if luck < 0.12:
            return failure(self._random.choice((0.1, 0.1, None)))
        if luck < 0.3:
            return said(self._random.choice(("", "text", "more")), cut_off=self._chance(0.2))
        if luck < 0.5:
            return said("", done)
        kinds = [use("exec", command="x")] * 6 + [use("nope", fault="Unknown."), done]
        calls = self._random.choices(kinds, k=self._random.choice((1, 1, 2, 3)))
        return said("", *calls, cut_off=self._chance(0.05))

    def run(self, call, *, resumed, on_delta, interrupt):
        assert self._is_cleared(call), "a call ran before its request was durable and cleared"
        self._point()
        if resumed and not self._worker_survives:
            return ev.ToolFinished(call.id, "unknown", "unknown")
        if not (resumed and call.id in self._spool):
            self.starts[call.id] += 1
            status = self._random.choice(("ok", "ok", "ok", "error", "timeout"))
            self._spool[call.id] = ev.ToolFinished(call.id, status, f"real {call.id}")
        self._point()
        if interrupt.stop and not interrupt.cancels_call:
            raise Interrupted(interrupt.stop)
        if interrupt.stop:
            self._spool[call.id] = replace(self._spool[call.id], status="cancelled")
        return self._spool[call.id]

    def _is_cleared(self, call):
        about = [e for e in self.log if getattr(e, "call", None) == call.id]
        if not about or call.fault or any(isinstance(e, ev.ToolFinished) for e in about):
            return False
        if call.name == "check" or not self._settings.gated:
            return True
        verdicts = [e.verdict for e in about if isinstance(e, ev.CallReviewed)]
        answers = [e.approved for e in about if isinstance(e, ev.ApprovalAnswered)]
        return verdicts == ["allow"] or (verdicts == ["ask"] and answers[:1] == [True])

    def review(self, call, state):
        self._point()
        verdict = self._random.choice(("allow", "allow", "allow", "deny", "ask"))
        self._point()
        return ev.CallReviewed(call.id, "gate", verdict)

    def advise(self, state):
        luck = self._random.random()
        if luck > 0.12 or state.active or state.queue:
            return ()
        if luck > 0.09:
            return [ev.MessageAdded("a note", "adviser")]
        if luck > 0.05:
            messages = state.history.messages()
            cuts = [n for n, message in enumerate(messages) if message.role != "tool"]
            return [ev.ContextCompacted(self._random.choice(cuts), "summary", {"c1": "gone"})]
        if luck > 0.01:
            return [replace(state.settings, model={"name": f"m{self.points}"})]
        return [ev.StopRequested("failed", "Stuck.", "adviser")]

    def _check(self, outcome):
        events = list(self.read(GOAL))
        assert [event.seq for event in events] == list(range(1, len(events) + 1)), "a gap in seq"
        assert all(self._shown), "an event was shown before it was durable"
        assert max(self.starts.values(), default=1) == 1, "a call started twice"
        requested = [e.call for e in self.log if isinstance(e, ev.ToolRequested)]
        results = [e for e in self.log if isinstance(e, ev.ToolFinished)]
        assert len(set(requested)) == len(requested), "a call ID was used twice"
        assert sorted(requested) == sorted(r.call for r in results), "not one result a call"
        for result in results:
            if result.call in self._spool and result != self._spool[result.call]:
                assert result.status == "unknown", "a result was lost silently"
                assert not self._worker_survives, "a result was not recovered"
        self._check_outcome(outcome)
        replay = Replay()
        for event in events:
            replay.feed(event)
            if sent := self._requests.get(event.seq):
                assert request_of(replay.runs.main) == sent, "replay derives another request"
        assert replay.runs.main.stopped == outcome, "replay ends otherwise"

    def _check_outcome(self, outcome):
        messages = [e.text for e in self.log if getattr(e, "source", None) == "user"]
        waiting = [m.text for _, m in self.inbox(GOAL) if isinstance(m, ev.MessageAdded)]
        assert messages + waiting == self._posted, "a message was lost or doubled"
        if outcome.reason != "done":
            assert not outcome.verified, "verified, yet not done"
            return
        assert self._heard.issuperset(messages), "done without hearing the user"
        assert outcome.verified == bool(self._settings.check), "done without the check"
        if outcome.verified:
            checks = [e.call for e in self.log if getattr(e, "name", None) == "check"]
            assert list(self.starts)[-1] == checks[-1], "something ran after the check"
            assert self._spool[checks[-1]].status == "ok", "verified by a failed check"


class ActsBeforeItWrites(Runner):
    """A runner with its one rule reversed, which the simulation has to catch."""

    def _commit(self, unless_only=()):
        if not (self.state.active or self.state.checking) or self.state.ending:
            super()._commit(unless_only)


def simulate(seed, crash_at=None, runner=Runner):
    try:
        return Simulation(seed, crash_at, runner).live()
    except Exception as error:
        again = f"scripts/simulate --seed {seed}" + (f" --crash-at {crash_at}" if crash_at else "")
        again += " --sabotage" * (runner is ActsBeforeItWrites)
        raise AssertionError(f"seed {seed}: {error!r}. Run it again with: {again}") from error

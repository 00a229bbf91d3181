"""A flow's real rounds, walk, ledger, jobs and kernel runs, in a world that crashes by a seed.

What the model, the tools, the gate and the person say follows from the seed and the question
alone. So however a goal is crashed, and its branches shuffled, it must end as an unbroken one does.
"""

import random
import threading
from collections import Counter, defaultdict
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import patch

from rx.app.journals import GoalJournal
from rx.app.lineage import run_of
from rx.app.modelling import Models
from rx.app.nesting import running
from rx.app.outfitting import Outfit, Site
from rx.app.record import GoalRecord
from rx.app.replaying import replay
from rx.app.staging.casting import Cast
from rx.app.staging.jobs import Jobs
from rx.app.staging.rounds import Rounds, round_of
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.runner import Ports
from rx.core.runs import is_aside
from rx.core.state import FINAL
from rx.flows.ledger import Ledger
from rx.host.masking import Masker
from rx.stores.memory import MemoryStore
from tests.support.fakes import GOAL, assert_well_formed, failure, finish, said, settings, use
from tests.support.simulated_flows import flows
from tests.support.simulation import CTRL_C, HANG_UP, ActsBeforeItWrites, Crash

NEVER = 10**9
_MOST_LIVES, _MOST_WALKS = 2000, 20
_VALUES = {
    "ok": (True, True, False),
    "reason": ("One reason.", "Another."),
    "tasks": (["a"], ["a", "b"], []),
    "intent": ("execution", "planning", "analysis", "ambiguous", "nonsense"),
    "n": (0, 1, 3, 4, "five"),
}
_OPTIONS = {"approvals": "risky", "sandbox": "workspace", "protect": [], "worker_key": "key"}


class Crew:
    """Branches are threads that run one at a time, and take turns at each effect by the seed."""

    def __init__(self, world, jobs, run=ev.MAIN):
        self._world, self._jobs, self._run = world, jobs, run

    def work(self, job):
        if job.passed and job.stage.kind == "check":
            self._world.unchanged.add(job.run)  # it runs again only after a crash or an answer
        return self._jobs.work(job)

    def attempts(self, declared):
        return declared

    def fork(self, branch):
        self._world.point()
        return {"folder": branch.run}

    def of_branch(self, branch, forked):
        goal, site = self._jobs.goal, self._jobs.site._replace(branch=branch.run)
        goal = replace(goal, options=goal.options | {"branch": branch.run})
        jobs = self._jobs._replace(site=site, goal=goal, seed=branch.number)
        return Crew(self._world, jobs, branch.run)

    def measure(self):
        dice = self._world.dice(self._run)
        steps = self._jobs.progress.branches[self._run].tally.steps
        return {"files": dice.randint(0, 2), "lines": dice.randint(0, 1), "steps": steps}

    def together(self, walks):
        world, outcomes, back = self._world, {}, threading.Semaphore(0)
        turns = [threading.Semaphore(0) for _ in walks]

        def walk(number):
            world.thread.give_way = lambda: (back.release(), turns[number].acquire())
            turns[number].acquire()
            try:
                outcomes[number] = walks[number]()
            except BaseException as error:
                outcomes[number] = error
            back.release()

        for number in range(len(walks)):
            threading.Thread(target=walk, args=(number,), daemon=True).start()
        while left := [number for number in range(len(walks)) if number not in outcomes]:
            turns[world.luck.choice(left)].release()
            back.acquire()
        if raised := [each for each in outcomes.values() if isinstance(each, BaseException)]:
            raise min(raised, key=lambda e: (isinstance(e, Interrupted), isinstance(e, Crash)))
        return self._in_order(outcomes)

    def _in_order(self, outcomes):
        return [outcomes[number] for number in sorted(outcomes)]

    def merge(self, crews):
        self._world.point()
        return {
            "conflict": "They clash." if self._world.dice(crews[0]._run).random() < 0.1 else None
        }

    def dismiss(self, crews):
        self._jobs.outfit.journal.store_deferred()

    def let_go(self, *, end_processes): ...


class _Outfit(Outfit):
    def __init__(self, world, wiring):
        self.wiring, self.journal, self.max_steps = wiring, wiring.journal, NEVER
        self._world, self.asker = world, SimpleNamespace(advise=lambda state: ())

    def gate(self, options):
        return self._world

    def ports(self, models, site, gate, wiring, guard=None):
        gate = guard(gate, wiring) if guard else gate
        return Ports(models.model, site.tools, wiring.interrupt, gate, models.advisers((), ()))


class FlowSimulation(MemoryStore):
    """It is the store, model, transport, gate and person at once.

    With `crash_at` it crashes once, at that point; else at random. Some of those schedules are
    `disturbed` too, by what changes a goal's course: messages, signals and lost workers.
    """

    def __init__(self, seed, crash_at=None):
        super().__init__()
        self.flow, self.luck = flows()[seed % len(flows())], random.Random(f"{seed} {crash_at}")
        self._seed, self._crash_at, self.thread = seed, crash_at, threading.local()
        self._crash_rate = self.luck.choice((0.01, 0.03, 0.08)) if crash_at is None else 0
        self.disturbed = crash_at is None and self.luck.random() < 0.4
        dice = self.dice("settings")
        self._settings = settings(
            tools=[{"name": name, "parameters": {}} for name in ("exec", "done")],
            check=dice.choice((None, "test")),
            check_first=dice.random() < 0.1,
            gated=True,
            max_steps=6,
            options=_OPTIONS | {"protection": {"mechanism": "simulated"}},
        )
        self.points = self.crashes = 0
        self.unchanged = set()
        self.log, self.starts, self._spool, self._posted, self._heard = [], Counter(), {}, [], set()

    def dice(self, *question):
        return random.Random(repr((self._seed, question)))

    def live(self):
        """Start, then resume until the goal is over; then check everything."""
        for _ in range(_MOST_LIVES):
            try:
                outcome = self._one_life()
            except Crash:
                self.crashes += 1
                continue
            if outcome.reason in FINAL:
                self._check()
                return self
            for call in self._record.clearances.asked:
                if self.luck.random() < 0.7:
                    self._answer(call)
        raise AssertionError("the goal never ends")

    def _answer(self, call):
        if all(getattr(letter, "call", None) != call for _, letter in self.inbox(GOAL)):
            self.post(GOAL, ev.ApprovalAnswered(call, self.dice(call, "?").random() < 0.7, "So."))

    def _one_life(self):
        self._is_dead, self._interrupt, self._walks = False, Interrupt(), 0
        self._record = record = GoalRecord.of(self.log)
        subscribers = [record.keep_up]
        journal = GoalJournal(self, GOAL, len(self.log), record.clearances, subscribers, _raise)
        hooks = lambda: self.read(GOAL), subscribers.append, subscribers.append
        config = SimpleNamespace(prices={})
        wiring = Wiring("g", record, *hooks, journal, config, self._interrupt, Masker({}), print)
        started = round_of(self.flow, 1, check_first=self._settings.check_first)
        first = [ev.GoalStarted("g", "/w"), self._settings, started]
        journal.append(ev.MAIN, [ev.GoalResumed()] if self.log else first)
        models = Models(self._settings, self, lambda context, heuristics: ())
        cast = Cast(defaultdict(str), {"": models})
        site, outfit = Site(self, None, record.timeline), _Outfit(self, wiring)
        jobs = Jobs(self.flow, record.flow, outfit, cast, site, self._settings)
        return Rounds(jobs, self._crew_for).run()

    def _crew_for(self, jobs):
        self._walks += 1
        assert self._walks < _MOST_WALKS, "the flow is walked again and again"
        return Crew(self, jobs)

    def point(self, *, may_give_way=True):
        """It lies before and after every write and effect. A writer holds the journal's lock."""
        if may_give_way and hasattr(self.thread, "give_way"):
            self.thread.give_way()
        self.points += not self._is_dead
        luck = self.luck.random()
        if self._is_dead or self.points == self._crash_at or luck < self._crash_rate:
            self._is_dead = True
            raise Crash
        if luck > 0.99 and self.disturbed:
            stop = self.luck.choice((CTRL_C, HANG_UP))
            self._interrupt.request(stop, cancels_call=stop is CTRL_C)
        elif luck > 0.98 and self.disturbed and self._is_open() and len(self._posted) < 2:
            self._posted.append(f"message {len(self._posted)}")
            self.post(GOAL, ev.MessageAdded(self._posted[-1], "user"))
        elif luck < 0.2 and self._record.clearances.asked and self._crash_at is None:
            self._answer(next(iter(self._record.clearances.asked)))

    def _is_open(self):
        return self.log and (self.log[-1].run, self.log[-1].type) != (ev.MAIN, "run.stopped")

    def append(self, events, **options):
        self.point(may_give_way=False)
        super().append(events, **options)
        self.log += events
        if events[-1].run != ev.MAIN or events[-1].data.get("reason") not in FINAL:
            self.point(may_give_way=False)

    def adopt(self, options): ...

    def follow(self, event): ...

    def reply(self, request, on_delta):
        assert_well_formed(request.messages)
        texts = [message.text for message in request.messages]
        assert all(texts.count(text) <= 1 for text in self._posted), "a message was doubled"
        self.point()
        reply = self._some_reply(
            request, self.dice(request.system, request.model.get("seed"), texts)
        )
        self.point()
        self._heard.update(texts)
        return failure(0) if self.disturbed and self.luck.random() < 0.05 else reply

    def _some_reply(self, request, dice):
        tools, luck = {tool["name"]: tool["parameters"] for tool in request.tools}, dice.random()
        if luck < 0.35 and "exec" in tools:
            return said("I look.", *[use("exec", command="x")] * dice.choice((1, 1, 2)))
        if luck > 0.95:
            return said("Some text.")
        if "submit" in tools:
            fields = (name for name in tools["submit"]["properties"] if name in _VALUES)
            return said("", use("submit", **{name: dice.choice(_VALUES[name]) for name in fields}))
        return finish(f"Summary {dice.randrange(99)}.", success=dice.random() < 0.9)

    def review(self, call, state):
        self.point()
        verdicts = ("allow",) * 5 + ("deny", "ask") * (call.name == "exec")
        verdict = self.dice(call.id, "gate").choice(verdicts)
        return ev.CallReviewed(call.id, "gate", verdict, "", "risky" * (call.name == "exec"))

    def run(self, call, *, resumed, on_delta, interrupt):
        about = {event.type for event in self.log if event.data.get("call") == call.id}
        assert "tool.requested" in about, "a call ran before its request was durable"
        assert "tool.finished" not in about, "a finished call ran again"
        self.point()
        if resumed and self.disturbed and self.luck.random() < 0.3:
            return ev.ToolFinished(call.id, "unknown", "unknown")
        if not (resumed and call.id in self._spool):
            self.starts[call.id] += 1
            status = self.dice(call.id).choice(("ok", "ok", "ok", "error"))
            status = "ok" if run_of(call.id) in self.unchanged else status
            self._spool[call.id] = ev.ToolFinished(call.id, status, f"real {call.id}")
        self.point()
        if interrupt.stop and not interrupt.cancels_call:
            raise Interrupted(interrupt.stop)
        if interrupt.stop:
            self._spool[call.id] = replace(self._spool[call.id], status="cancelled")
        return self._spool[call.id]

    def course(self):
        """Each run's entries in the ledger, and the goal's outcome."""
        entries = defaultdict(list)
        for event in self.log:
            if event.type.startswith("stage."):
                entries[event.run].append((event.type, event.data))
        return dict(entries), self.log[-1].data

    def _check(self):
        assert max(self.starts.values(), default=1) == 1, "a call started twice"
        finished, calls = set(), Counter()
        for event in self.log:
            assert event.run not in finished or event.type == "stage.routed", "a stage ran again"
            finished.update([event.run] * (event.type == "stage.finished"))
            if event.type.startswith("tool.") and not is_aside(run_of(event.data["call"])):
                calls[event.data["call"]] += 1
        assert set(calls.values()) <= {2}, "not one request and one result a call"
        mains = [e.data for e in self.log if (e.run, e.type) == (ev.MAIN, "message.added")]
        taken = [message["text"] for message in mains if message["source"] == "user"]
        assert taken == self._posted, "a message was lost or doubled"
        outcome = replay(self.log, None, None, _ignore, _ignore).outcome
        assert outcome == self.log[-1].payload, "replay ends otherwise"
        if outcome.reason == "done" and not self._settings.check_first:
            assert self._heard.issuperset(self._posted), "done without hearing the user"
        is_checked = outcome.reason == "done" and bool(self._settings.check)
        assert outcome.verified == is_checked, "done without the check"


def _raise(error):
    raise error


def _ignore(event): ...


def _forgetful(ledger, past, log, init=Ledger.__init__):
    init(ledger, {}, log)


SABOTAGES = {
    "early": (running, "Runner", ActsBeforeItWrites),
    "forgetful": (Ledger, "__init__", _forgetful),
    "hasty": (Crew, "_in_order", lambda crew, outcomes: list(outcomes.values())),
}


def simulate_flow(seed, crash_at=None, sabotage=None, unbroken=None):
    try:
        with patch.object(*SABOTAGES[sabotage]) if sabotage else nullcontext():
            world = FlowSimulation(seed, crash_at).live()
            if not world.disturbed and crash_at != NEVER:
                unbroken = unbroken or FlowSimulation(seed, NEVER).live()
                assert world.course() == unbroken.course(), "it differs from an unbroken run"
        return world
    except Exception as error:
        again = f"scripts/simulate --flows --seed {seed}" + f" --crash-at {crash_at}" * bool(
            crash_at
        )
        raise AssertionError(f"seed {seed}: {error!r}. Run it again with: {again}") from error

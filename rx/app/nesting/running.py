"""Starts a run within the goal, or goes on with it, through the same kernel and ports as `main`."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from rx.app import settings as configure
from rx.app.gating import review_again
from rx.app.journals import RunJournal
from rx.app.modelling import Models
from rx.app.nesting.limits import SHARE, InnerInterrupt, Share, StepLimit
from rx.app.outfitting import Guard, Outfit, Site
from rx.app.record import offers_delegate
from rx.app.snapshotting import SnapshottedTools
from rx.core import events as ev
from rx.core.interrupt import Interrupt
from rx.core.ports import Gate
from rx.core.runner import Ports, Runner
from rx.core.state import FINAL, State, fold


class SubRun(NamedTuple):
    name: str
    models: Models  # with the run's settings
    site: Site
    within: Interrupt
    briefing: Sequence[ev.Payload] = ()  # what a new run starts with
    again: str = ""  # said to one that has finished, so that it goes on
    guard: Guard | None = None
    gate: Callable[[Gate], Gate] = lambda gate: gate
    dress: Callable[[Ports], Ports] = lambda ports: ports
    mail: Callable[[], Sequence[ev.Payload]] = tuple  # asked between steps


def passed_on(outcome: ev.RunStopped) -> ev.StopRequested:
    return ev.StopRequested(**ev.data_of(outcome))


def outcome_of(stop: ev.StopRequested) -> ev.RunStopped:
    """As the kernel puts it."""
    ending = fold(State(settings=ev.RunConfigured("", [], {}, 1)), stop).ending
    assert ending
    return ending


class SubRuns:
    def __init__(self, outfit: Outfit) -> None:
        self.outfit, self._wiring = outfit, outfit.wiring
        self.states: dict[str, State] = {}  # of those that have run in this process
        self.step_limit = StepLimit(outfit.max_steps, self._wiring.record.tally)
        self._shares: dict[str, Share] = {}
        self._wiring.subscribe(self._count)

    def _count(self, event: ev.Event) -> None:
        self.step_limit.add(event)
        for share in list(self._shares.values()):
            share.add(event)

    def state_of(self, name: str) -> State:
        return self.states.get(name) or self._wiring.record.runs.state_of(name)

    def left_to(self, run: str) -> ev.Json:
        """Of the goal's limits, and of the run's own share."""
        left = self.outfit.left_of_the_budget()
        own: dict[str, float] = self._shares[run].left() if run in self._shares else {}
        return left | {name: min(rest, left.get(name, rest)) for name, rest in own.items()}

    def run(self, sub: SubRun) -> ev.RunStopped:
        """Any reason but `done` and `failed` is the goal's to stop for."""
        state = self.state_of(sub.name)
        if state.stopped and state.stopped.reason in FINAL and not sub.again:
            return state.stopped
        if stop := sub.within.stop:
            if not (state.settings and (state.active or state.checking)):
                return outcome_of(stop)
            sub = sub._replace(models=sub.models._replace(settings=state.settings))
        options = sub.models.settings.options
        share = Share(sub.name, sub.models.settings, self._wiring)
        needs_the_past = state.settings and (options.get(SHARE) or offers_delegate(options))
        for event in self._wiring.read_log() if needs_the_past else ():
            share.add(event)
        self._shares[sub.name] = share
        try:
            return self._run(sub, state, share)
        finally:
            del self._shares[sub.name]

    def _run(self, sub: SubRun, state: State, share: Share) -> ev.RunStopped:
        settings, (tools, snapshots, timeline, branch) = sub.models.settings, sub.site
        journal = RunJournal(self.outfit.journal, sub.name, branch, sub.mail)
        wiring = self._wiring._replace(
            journal=journal,
            follow=journal.followers.append,
            interrupt=InnerInterrupt(sub.within, share.out_of_time),
        )
        tools.adopt(settings.options)
        wiring.follow(tools.follow)
        gate = sub.gate(self.outfit.gate(settings.options))
        ports = sub.dress(self.outfit.ports(sub.models, sub.site, gate, wiring, sub.guard))
        ports = ports._replace(
            advisers=[*ports.advisers, self.step_limit, share], close=journal.close
        )
        if snapshots:
            ports = ports._replace(
                tools=SnapshottedTools(ports.tools, snapshots, timeline, journal, wiring.say)
            )
        notice = configure.check_notice(settings, state.settings) * (not settings.check_first)
        opening: list[ev.Payload] = [settings, *sub.briefing, *notice]
        if state.settings:
            opening = [ev.GoalResumed(), *[settings] * (settings != state.settings), *notice]
            opening += [ev.MessageAdded(sub.again, "user")] * bool(sub.again)
            opening += review_again(gate, reduce(fold, opening, state), journal.answers())
            journal.append(sub.name, opening)  # at once, or the time it lay dead would count
            state, opening = reduce(fold, opening, state), []
        runner = Runner(journal, state, ports)
        try:
            return runner.run(opening)
        finally:
            self.states[sub.name] = runner.state

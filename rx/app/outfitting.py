"""Puts together the ports of any of a goal's runs: the working one, a stage's or a delegate's."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from rx.advisers.budget import Budget
from rx.advisers.checks import CheckProgress
from rx.advisers.stuck import StuckDetector
from rx.app.additions import Additions
from rx.app.asker import Asker
from rx.app.attendant import Attendant
from rx.app.coaching import Coach
from rx.app.context import context_advisers
from rx.app.gating import Rights, make_gate, rights_of
from rx.app.guarded import GuardedTools
from rx.app.journals import GoalJournal
from rx.app.modelling import Models
from rx.app.record import offers_delegate
from rx.app.snapshotting import Snapshots
from rx.app.timeline import Timeline
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.ports import Adviser, Gate
from rx.core.runner import Ports

if TYPE_CHECKING:
    from rx.app.nesting.running import SubRuns

Guard = Callable[[Gate, Wiring], Gate]


class Site(NamedTuple):
    """A workspace and its worker: the goal's, or a branch's."""

    tools: GuardedTools
    snapshots: Snapshots | None
    timeline: Timeline
    branch: str = ev.MAIN


class Outfit:
    """What all the runs share. `wiring` is the working run's."""

    def __init__(
        self,
        wiring: Wiring,
        journal: GoalJournal,
        attendant: Attendant,
        additions: Additions,
        budget: Budget | None,
        on_waiting: Callable[[str], None],
        max_steps: int,
    ) -> None:
        self.wiring, self.journal, self.max_steps = wiring, journal, max_steps
        self._attendant, self._additions, self._budget = attendant, additions, budget
        self._on_waiting = on_waiting
        self._gates: dict[Rights, Gate] = {}

    @cached_property
    def sub_runs(self) -> "SubRuns":
        from rx.app.nesting.running import SubRuns

        return SubRuns(self)

    def gate(self, options: ev.Json) -> Gate:
        if (rights := rights_of(options)) not in self._gates:
            policy = make_gate(rights, self.wiring.record, self.wiring.say)
            self._gates[rights] = self._additions.gate(policy)
        return self._gates[rights]

    def ports(
        self, models: Models, site: Site, gate: Gate, wiring: Wiring, guard: Guard | None = None
    ) -> Ports:
        """`models.settings` are the run's. A branch is neither streamed nor asked about at once."""
        settings, model, interrupt = models.settings, models.model, wiring.interrupt
        if interrupt is not self._attendant.interrupt or not self._attendant.wake:
            from rx.app.patience import AbandonableModel

            model = AbandonableModel(model, interrupt)  # no signal breaks into this wait
        coach = Coach(guard(gate, wiring) if guard else gate, site.tools, interrupt)
        heuristics = CheckProgress(settings.options["max_checks"]), StuckDetector()
        budget: list[Adviser] = [*filter(None, [self._budget])]
        # A summary costs too, so the budget is asked before it as well as after.
        context = [*budget, coach, *self._additions.advisers, *context_advisers(model, wiring)]
        advisers = [*models.advisers(context, heuristics), *budget]
        tools = self._additions.tools(site.tools, settings, model, site.snapshots, wiring)
        ports = Ports(model, tools, interrupt, coach, advisers)
        if offers_delegate(settings.options):
            from rx.app.nesting.delegating import with_delegate

            ports = with_delegate(ports, models, site, guard, wiring, self.sub_runs)
        if site.branch != ev.MAIN:
            return ports
        asking = [*ports.advisers, self.asker]
        return ports._replace(advisers=asking, on_delta=self._attendant.observer.delta)

    @cached_property
    def asker(self) -> Adviser:
        def has_mail() -> bool:
            return any(not isinstance(m, ev.MessageAdded) for _, m in self.journal.letters())

        clearances = self.wiring.record.clearances
        return Asker(self._attendant, clearances, has_mail, self._on_waiting)

    def left_of_the_budget(self) -> ev.Json:
        steps = self.max_steps - self.wiring.record.tally.steps_since_message
        return {"max_steps": steps} | (self._budget.left() if self._budget else {})

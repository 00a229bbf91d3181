"""Drives a goal with real ports, from its opening events to its stop."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial, reduce
from typing import TYPE_CHECKING

from rx.advisers.budget import Budget
from rx.app import settings as configure
from rx.app.additions import Additions
from rx.app.attendant import Attendant
from rx.app.budgeting import make_budget, unknown_price
from rx.app.config.layers import Config
from rx.app.gating import review_again
from rx.app.home import Home
from rx.app.journals import GoalJournal
from rx.app.lineage import is_sub_run
from rx.app.lookout import looking_out, stale_letters
from rx.app.modelling import open_models
from rx.app.options import Options
from rx.app.outfitting import Outfit
from rx.app.placement import Placement
from rx.app.record import GoalRecord
from rx.app.transports import POOL_SCHEMES
from rx.app.wiring import Wiring
from rx.app.working import Work
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.core.ports import Subscriber
from rx.core.state import fold
from rx.host.masking import Masker

if TYPE_CHECKING:
    from rx.app.staging.staging import Staging
    from rx.flows.graph import Flow


class Driver:
    """The caller holds the goal's lock."""

    def __init__(
        self,
        home: Home,
        goal: str,
        record: GoalRecord,
        config: Config,
        attendant: Attendant,
        flow: "Flow | None" = None,
    ) -> None:
        """`flow` is a new goal's. A resumed one has its own in the log."""
        self._home, self._goal, self._record, self._flow = home, goal, record, flow
        self._config, self._attendant = config, attendant
        self._say, self._mirror = attendant.observer.say, home.mirror(goal)
        self._masker = Masker.for_environment()
        self._state, self._complained = record.state, False
        self._subscribers: list[Subscriber] = [
            record.keep_up,
            self._mirror.append,
            attendant.observer.show,
        ]
        self._journal = GoalJournal(
            home.store, goal, record.last_seq, record.clearances, self._subscribers, self._complain
        )

    def drive(
        self,
        first: ev.Payload,
        settings: ev.RunConfigured,
        options: Options,
        messages: Sequence[ev.MessageAdded],
    ) -> ev.RunStopped:
        interrupt, letters = self._attendant.interrupt, self._journal.letters()
        stale, late_fault = stale_letters(letters), None
        with ExitStack() as stack:
            stack.callback(self._mirror.close)
            wiring = self._wiring(first)
            if staging := self._staging(wiring):
                settings, options = staging.prepare(settings, options)
            additions = Additions(wiring, self._attendant)
            settings = additions.load(self._goal, settings, options.tool, stack)
            worker = Placement(self._home.goal_folder(self._goal), settings, options, wiring)
            end_processes = self._state.settings is None
            stack.callback(lambda: worker.let_go(end_processes=end_processes))
            opener = staging.open_models if staging else open_models
            models = opener(stack, worker.settings, options, wiring)
            settings = models.settings
            checks, budget = self._checks(settings, options), self._budget(settings)
            stack.enter_context(looking_out(self._journal, stale, budget, self._attendant))
            told: list[ev.Payload] = [*(staging.opening if staging else ()), *messages]
            told += additions.recalled(settings, messages)
            told += configure.check_notice(settings, self._state.settings)
            starts: list[ev.Payload] = [first]
            if self._state.run != ev.MAIN:
                self._journal.defer(ev.MAIN, first)
            if settings.options["worker"].startswith(POOL_SCHEMES):
                # It may queue for long, and has to be there for `ls`, `stop` and `--detach`.
                self._append([first, *self._if_changed(settings), *told])
                starts, told = [], []
            try:
                settings, arrival = worker.meet(settings, additions.add_servers)
            except UsageError as fault:
                if starts:
                    raise
                # Raised once the goal is parked, or it would look crashed.
                late_fault, arrival = fault, [ev.StopRequested("waiting", str(fault), "worker")]
            site = worker.equip(settings.options | checks | additions.for_the_worker)
            notify = partial(self.notify, "waiting", settings=settings)
            outfit = Outfit(
                wiring,
                self._journal,
                self._attendant,
                additions,
                budget,
                notify,
                settings.max_steps,
            )
            opening = [*starts, *self._if_changed(settings), *models.notes, *told, *additions.notes]
            if staging:
                work = partial(
                    staging.work,
                    outfit,
                    settings,
                    site,
                    worker.reach,
                    self._state,
                    [*opening, *arrival],
                )
            else:
                gate = outfit.gate(settings.options)
                opening += [*review_again(gate, self._state, letters), *arrival]
                ports = outfit.ports(models._replace(settings=settings), site, gate, wiring)
                work = partial(Work(wiring, site).run, self._state, ports, opening)
            end_processes = False  # if the log fails, a running call is left for a resume
            outcome = work(stale)
            end_processes = interrupt.cancels_call and outcome.reason != "waiting"
        if late_fault:
            raise late_fault
        return outcome

    def _staging(self, wiring: Wiring) -> "Staging | None":
        if not (self._flow or self._record.flow):
            return None
        from rx.app.staging.staging import Staging

        return Staging(self._flow, wiring, self._home.goal_folder(self._goal))

    def _follow(self, subscriber: Subscriber) -> None:
        self._subscribers.append(lambda event: None if is_sub_run(event.run) else subscriber(event))

    def _wiring(self, first: ev.Payload) -> Wiring:
        return Wiring(
            first.text if isinstance(first, ev.GoalStarted) else self._record.text,
            self._record,
            lambda: self._home.store.read(self._goal),
            self._subscribers.append,
            self._follow,
            self._journal,
            self._config,
            self._attendant.interrupt,
            self._masker,
            self._say,
        )

    def _append(self, events: Sequence[ev.Payload]) -> None:
        self._state = reduce(fold, events, self._state)
        self._journal.append(self._state.run, events)

    def _if_changed(self, settings: ev.RunConfigured) -> list[ev.Payload]:
        return [settings] if settings != self._state.settings else []

    def _checks(self, settings: ev.RunConfigured, options: Options) -> ev.Json:
        if not settings.check or self._attendant.interrupt.stop:
            return {}
        check = configure.in_the_clear("check", options.check, settings.check, self._masker)
        return {"unmasked_checks": {settings.check: check}} if check != settings.check else {}

    def _budget(self, settings: ev.RunConfigured) -> Budget | None:
        if self._attendant.interrupt.stop:
            return None
        budget = make_budget(settings, self._config, self._record.tally, self._say)
        if budget:
            for event in self._home.store.read(self._goal):
                budget.add(event)
            if budget.unpriced:
                raise unknown_price(budget.unpriced)
            self._subscribers.append(budget.add)
        return budget

    def notify(self, reason: str, summary: str, settings: ev.RunConfigured) -> None:
        if command := self._config.notify:
            from rx.app.notifying import notify

            notify(command, self._goal, reason, summary, settings.options["workspace"], self._say)

    def _complain(self, error: Exception) -> None:
        if not self._complained:
            self._complained = True
            self._say(f"An event was stored, but could not be shown or mirrored: {error}")

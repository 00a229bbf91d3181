"""Drives a goal with real ports, from its opening events to its stop."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from rx.advisers.budget import Budget
from rx.app import guarding
from rx.app import settings as configure
from rx.app.additions import Additions
from rx.app.attendant import Attendant
from rx.app.config.layers import Config
from rx.app.home import Home
from rx.app.journals import GoalJournal
from rx.app.lineage import is_sub_run
from rx.app.modelling import open_models
from rx.app.options import Options
from rx.app.outfitting import Outfit, Site
from rx.app.record import GoalRecord
from rx.app.snapshotting import Snapshots, make_copy
from rx.app.timeline import COPIED, WORKER_ATTACHED
from rx.app.transports import POOL_SCHEMES, loggable_address, open_transport
from rx.app.wiring import Wiring
from rx.app.working import Work
from rx.core import events as ev
from rx.core.errors import RxError, UsageError
from rx.core.interrupt import Interrupted
from rx.core.ports import Letter, Subscriber
from rx.core.state import fold
from rx.host.masking import Masker
from rx.workers.transport import Transport, Whereabouts

if TYPE_CHECKING:
    from rx.app.staging.staging import Staging
    from rx.flows.graph import Flow

_WATCH_S = 0.2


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
        self._snapshots: Snapshots | None = None
        self._late_fault: UsageError | None = None
        self._subscribers: list[Subscriber] = [
            record.keep_up,
            self._mirror.append,
            attendant.observer.show,
        ]
        self._journal = GoalJournal(
            home.store, goal, record.last_seq, record.clearances, self._subscribers, self._complain
        )
        self._whereabouts = Whereabouts(
            record.place, lambda place: self._journal.append(ev.MAIN, [_attached(place)])
        )

    def drive(
        self,
        first: ev.Payload,
        settings: ev.RunConfigured,
        options: Options,
        messages: Sequence[ev.MessageAdded],
    ) -> ev.RunStopped:
        interrupt, letters = self._attendant.interrupt, self._journal.letters()
        stale = _stale(letters)
        with ExitStack() as stack:
            stack.callback(self._mirror.close)
            wiring = self._wiring(first)
            if staging := self._staging(wiring):
                settings, options = staging.prepare(settings, options)
            additions = Additions(wiring, self._attendant)
            settings = additions.load(self._goal, settings, options.tool, stack)
            settings, transport = self._start_worker(settings, options)
            end_processes = self._state.settings is None
            stack.callback(lambda: self._let_go(transport, end_processes))
            opener = staging.open_models if staging else open_models
            models = opener(stack, settings, options, wiring)
            settings = models.settings
            checks, budget = self._checks(settings, options), self._budget(settings)
            stack.enter_context(
                _watching(lambda: self._urgent_stop(stale, budget), self._attendant)
            )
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
            settings, arrival = self._meet_worker(
                transport, settings, additions.add_servers, is_logged=not starts
            )
            site = self._equip(transport, settings.options | checks | additions.for_the_worker)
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
                    self._reach,
                    self._state,
                    [*opening, *arrival],
                )
            else:
                gate = outfit.gate(settings.options)
                opening += [*guarding.review_again(gate, self._state, letters), *arrival]
                ports = outfit.ports(models._replace(settings=settings), site, gate, wiring)
                work = partial(Work(wiring, site).run, self._state, ports, opening)
            end_processes = False  # if the log fails, a running call is left for a resume
            outcome = work(stale)
            end_processes = interrupt.cancels_call and outcome.reason != "waiting"
        if self._late_fault:
            raise self._late_fault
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

    def _start_worker(
        self, settings: ev.RunConfigured, options: Options
    ) -> tuple[ev.RunConfigured, Transport]:
        logged = settings.options.get("worker", "local")
        address = configure.in_the_clear("worker", options.worker, logged, self._masker)
        chosen = settings.options | {"worker": self._masker.mask(loggable_address(address))}
        chosen.setdefault("worker_key", f"{self._goal}-{os.urandom(8).hex()}")
        folder, interrupt = self._home.goal_folder(self._goal), self._attendant.interrupt
        self._reach = partial(open_transport, address, interrupt=interrupt, say=self._say)
        return replace(settings, options=chosen), self._reach(folder, chosen, self._whereabouts)

    def _meet_worker(
        self,
        transport: Transport,
        settings: ev.RunConfigured,
        add_servers: Callable[[ev.RunConfigured, Transport], ev.RunConfigured],
        *,
        is_logged: bool,
    ) -> tuple[ev.RunConfigured, list[ev.Payload]]:
        try:
            place = transport.attach()
            survey = transport.survey(configure.new_globs(settings.options), settings.options)
            settings = configure.with_survey(settings, survey, self._masker, self._say)
            settings, copied = self._begin_snapshots(transport, settings, place["workspace"])
            settings = add_servers(settings, transport)
        except Interrupted as absent:
            return settings, [absent.stop]
        except UsageError as fault:
            if not is_logged:
                raise
            self._late_fault = fault  # raised once the goal is parked, or it would look crashed
            return settings, [ev.StopRequested("waiting", str(fault), "worker")]
        # An open call is asked after in the spool that the log names, before any move is logged.
        if self._whereabouts.holds(place) or self._record.open_call:
            return settings, copied
        self._whereabouts.logged = place
        return settings, [_attached(place), *copied]

    def _begin_snapshots(
        self, transport: Transport, settings: ev.RunConfigured, folder: str
    ) -> tuple[ev.RunConfigured, list[ev.Payload]]:
        options, interrupt = settings.options, self._attendant.interrupt
        if not options["snapshots"]:
            return settings, []
        self._snapshots = snapshots = Snapshots.of(transport.snapshots, options, folder)
        if options.get("isolate") and not options.get("copy"):
            with interrupt.breakable():
                copied = make_copy(snapshots, self._say)
            self._snapshots = snapshots._replace(folder=copied["folder"], origin=folder)
            options = options | {"copy": copied["folder"], "origin": folder}
            return replace(settings, options=options), [ev.Other(COPIED, copied)]
        if (options.get("attempts") or 1) > 1 and not self._record.timeline.spans:
            try:
                with interrupt.breakable():
                    snapshots.ask("take")
            except RxError as error:
                raise UsageError(f"--attempts needs snapshots. {error}") from error
        return settings, []

    def _checks(self, settings: ev.RunConfigured, options: Options) -> ev.Json:
        if not settings.check or self._attendant.interrupt.stop:
            return {}
        check = configure.in_the_clear("check", options.check, settings.check, self._masker)
        return {"unmasked_checks": {settings.check: check}} if check != settings.check else {}

    def _equip(self, transport: Transport, options: ev.Json) -> Site:
        tools = guarding.GuardedTools(transport, self._record.clearances, self._masker)
        tools.configure(**options, restores=self._record.timeline.restores)
        self._follow(tools.follow)
        return Site(tools, self._snapshots, self._record.timeline)

    def _budget(self, settings: ev.RunConfigured) -> Budget | None:
        if self._attendant.interrupt.stop:
            return None
        budget = guarding.make_budget(settings, self._config, self._record.tally, self._say)
        if budget:
            for event in self._home.store.read(self._goal):
                budget.add(event)
            if budget.unpriced:
                raise guarding.unknown_price(budget.unpriced)
            self._subscribers.append(budget.add)
        return budget

    def _urgent_stop(self, stale: Sequence[int], budget: Budget | None) -> ev.StopRequested | None:
        for number, letter in self._journal.letters():
            if isinstance(letter, ev.StopRequested) and number not in stale:
                return letter
        return budget.out_of_time() if budget else None

    def notify(self, reason: str, summary: str, settings: ev.RunConfigured) -> None:
        if command := self._config.notify:
            from rx.app.notifying import notify

            notify(command, self._goal, reason, summary, settings.options["workspace"], self._say)

    def _let_go(self, transport: Transport, end_processes: bool) -> None:
        if not transport.close(end_processes=end_processes) and self._whereabouts.logged:
            self._say(
                "The worker could not be reached, so commands may still be running there. "
                f"`rx stop {self._goal}` tries again."
            )

    def _complain(self, error: Exception) -> None:
        if not self._complained:
            self._complained = True
            self._say(f"An event was stored, but could not be shown or mirrored: {error}")


def _stale(letters: Sequence[Letter]) -> list[int]:
    """While nobody ran the goal, a stop had nothing to stop, and an answer could be taken back."""
    latest = {a.call: number for number, a in letters if isinstance(a, ev.ApprovalAnswered)}
    passing = (n for n, each in letters if isinstance(each, ev.StopRequested | ev.ApprovalAnswered))
    return [number for number in passing if number not in latest.values()]


def _attached(place: ev.Json) -> ev.Other:
    return ev.Other(WORKER_ATTACHED, place)


@contextmanager
def _watching(
    urgent: Callable[[], ev.StopRequested | None], attendant: Attendant
) -> Iterator[None]:
    """The runner looks up only between steps. `rx stop` and the time limit can't wait that long."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_WATCH_S):
            with suppress(RxError):
                if stop := urgent():
                    attendant.interrupt.request(stop)
                    if attendant.wake:
                        attendant.wake()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()

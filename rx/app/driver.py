"""Drives a goal's main run with real ports, from its opening events to its stop."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, Protocol

from rx.advisers.checks import CheckProgress
from rx.advisers.stuck import StuckDetector
from rx.app import settings as configure
from rx.app.home import Home
from rx.app.options import Options
from rx.app.record import WORKER_ATTACHED, GoalRecord, open_call
from rx.app.transports import loggable_address, open_transport
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.journal import Journal
from rx.core.ports import Adviser, DeltaKind, Model, OnDelta, StateStore
from rx.core.prompt import Request
from rx.core.runner import Ports, Runner
from rx.tools.registry import validate
from rx.workers.transport import Transport, Whereabouts

_INBOX_POLL_S = 0.2


class Observer(Protocol):
    def recall(self, event: ev.Event) -> None:
        """An event from before this process took the goal over."""

    def show(self, event: ev.Event) -> None: ...

    def delta(self, kind: DeltaKind, text: str) -> None: ...

    def say(self, text: str) -> None:
        """A notice that is not part of the log."""


class Attendant(NamedTuple):
    """Whoever started this process's work on a goal."""

    observer: Observer
    interrupt: Interrupt
    wake: Callable[[], None] = lambda: None  # from any thread: break into the wait for a model


class Driver:
    """The caller holds the goal's lock."""

    def __init__(self, home: Home, goal: str, record: GoalRecord, attendant: Attendant) -> None:
        self._home, self._goal, self._record, self._attendant = home, goal, record, attendant
        self._say, self._mirror = attendant.observer.say, home.mirror(goal)
        self._complained = False
        self._journal = Journal(
            home.store,
            goal,
            last_seq=record.last_seq,
            now=_now,
            subscribers=(self._mirror.append, attendant.observer.show),
            on_subscriber_error=self._complain,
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
        interrupt, before = self._attendant.interrupt, self._record.state.settings
        # A stop that was posted while nobody ran the goal is not meant for this run.
        stale = [n for n, letter in self._journal.inbox() if isinstance(letter, ev.StopRequested)]
        with ExitStack() as stack:
            stack.callback(self._mirror.close)
            settings, transport = self._start_worker(settings, options)
            end_processes = before is None
            stack.callback(lambda: self._let_go(transport, end_processes))
            settings, model, advisers = self._open_model(stack, settings, options)
            settings, last = self._meet_worker(transport, settings)
            transport.configure(settings.options)
            opening = [first, *([settings] if settings != before else []), *messages]
            opening += [*configure.check_notice(settings, before), *last]
            advisers = [*advisers, CheckProgress(settings.options["max_checks"]), StuckDetector()]
            on_delta = self._attendant.observer.delta
            ports = Ports(model, transport, interrupt, None, advisers, on_delta)
            runner = Runner(self._journal, self._record.state, ports)
            end_processes = False  # if the log fails, a running call is left for a resume
            with _heeding_stops(self._home.store, self._goal, stale, self._attendant):
                outcome = runner.run(opening, stale)
            end_processes = interrupt.cancels_call and outcome.source != "worker"
            return outcome

    def _start_worker(
        self, settings: ev.RunConfigured, options: Options
    ) -> tuple[ev.RunConfigured, Transport]:
        address = options.worker or settings.options.get("worker", "local")
        key = settings.options.get("worker_key") or f"{self._goal}-{os.urandom(8).hex()}"
        chosen = settings.options | {"worker": loggable_address(address), "worker_key": key}
        folder, interrupt = self._home.goal_folder(self._goal), self._attendant.interrupt
        transport = open_transport(address, folder, chosen, self._whereabouts, interrupt, self._say)
        return replace(settings, options=chosen), transport

    def _open_model(
        self, stack: ExitStack, settings: ev.RunConfigured, options: Options
    ) -> tuple[ev.RunConfigured, Model, Sequence[Adviser]]:
        interrupt = self._attendant.interrupt
        if interrupt.stop and settings.model:  # only here to wind the goal down
            return settings, _NoModel(interrupt.stop), ()
        from rx.models.choice import ModelChoice
        from rx.models.connect import open_model

        choice = ModelChoice(
            options.model,
            options.base_url,
            options.tool_mode or "auto",
            options.context_window,
            options.effort,
        )
        with interrupt.breakable():
            opened = open_model(choice, recorded=settings.model or None, say=self._say)
            connection = stack.enter_context(opened)
        model = _Validated(connection.model)
        return configure.with_model(settings, connection.spec), model, connection.advisers

    def _meet_worker(
        self, transport: Transport, settings: ev.RunConfigured
    ) -> tuple[ev.RunConfigured, list[ev.Payload]]:
        try:
            place = transport.attach()
            if configure.needs_survey(settings):
                survey = transport.survey(settings.options["protect"])
                settings = configure.with_survey(settings, survey, self._say)
        except Interrupted as absent:
            return settings, [absent.stop]
        # An open call is asked after in the spool that the log names, before any move is logged.
        if self._whereabouts.holds(place) or open_call(self._record.state):
            return settings, []
        self._whereabouts.logged = place
        return settings, [_attached(place)]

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


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _attached(place: ev.Json) -> ev.Other:
    return ev.Other(WORKER_ATTACHED, place)


class _Validated(NamedTuple):
    """Holds each proposed call to its tool's schema, so that the verdict is logged with it."""

    model: Model

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        reply = self.model.reply(request, on_delta)
        if isinstance(reply, ev.ModelFailed) or reply.cut_off:
            return reply
        return replace(reply, calls=[validate(call, request.tools) for call in reply.calls])


class _NoModel(NamedTuple):
    stop: ev.StopRequested

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        raise Interrupted(self.stop)


@contextmanager
def _heeding_stops(
    store: StateStore, goal: str, stale: Sequence[int], attendant: Attendant
) -> Iterator[None]:
    """The runner reads its inbox between steps. A stop can't wait that long."""
    over = threading.Event()

    def watch() -> None:
        while not over.wait(_INBOX_POLL_S):
            with suppress(RxError):
                for number, letter in store.inbox(goal):
                    if isinstance(letter, ev.StopRequested) and number not in stale:
                        attendant.interrupt.request(letter)
                        attendant.wake()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()

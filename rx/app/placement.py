"""A goal's worker, from its start to letting it go, and the workspace that is found there."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rx.app import settings as configure
from rx.app.guarded import GuardedTools
from rx.app.options import Options
from rx.app.outfitting import Site
from rx.app.snapshotting import Snapshots, make_copy
from rx.app.timeline import COPIED, WORKER_ATTACHED
from rx.app.transports import loggable_address, open_transport
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import RxError, UsageError
from rx.core.interrupt import Interrupted
from rx.workers.transport import Transport, Whereabouts

Met = tuple[ev.RunConfigured, list[ev.Payload]]  # the settings, and what is to be logged with them


class Placement:
    """Making one starts the worker, without waiting for it. `folder` is the goal's own."""

    def __init__(
        self, folder: Path, settings: ev.RunConfigured, options: Options, wiring: Wiring
    ) -> None:
        self._goal, self._wiring, masker = folder.name, wiring, wiring.masker
        self._snapshots: Snapshots | None = None
        self._whereabouts = Whereabouts(
            wiring.record.place, lambda place: wiring.journal.append(ev.MAIN, [_attached(place)])
        )
        logged = settings.options.get("worker", "local")
        address = configure.in_the_clear("worker", options.worker, logged, masker)
        chosen = settings.options | {"worker": masker.mask(loggable_address(address))}
        chosen.setdefault("worker_key", f"{self._goal}-{os.urandom(8).hex()}")
        self.settings = replace(settings, options=chosen)
        self.reach = partial(open_transport, address, interrupt=wiring.interrupt, say=wiring.say)
        self._transport = self.reach(folder, chosen, self._whereabouts)

    def meet(
        self,
        settings: ev.RunConfigured,
        add_servers: Callable[[ev.RunConfigured, Transport], ev.RunConfigured],
    ) -> Met:
        wiring, transport = self._wiring, self._transport
        try:
            place = transport.attach()
            survey = transport.survey(configure.new_globs(settings.options), settings.options)
            settings = configure.with_survey(settings, survey, wiring.masker, wiring.say)
            settings, copied = self._begin_snapshots(settings, place["workspace"])
            settings = add_servers(settings, transport)
        except Interrupted as absent:
            return settings, [absent.stop]
        # An open call is asked after in the spool that the log names, before any move is logged.
        if self._whereabouts.holds(place) or wiring.record.open_call:
            return settings, copied
        self._whereabouts.logged = place
        return settings, [_attached(place), *copied]

    def _begin_snapshots(self, settings: ev.RunConfigured, folder: str) -> Met:
        options, interrupt = settings.options, self._wiring.interrupt
        if not options["snapshots"]:
            return settings, []
        self._snapshots = snapshots = Snapshots.of(self._transport.snapshots, options, folder)
        if options.get("isolate") and not options.get("copy"):
            with interrupt.breakable():
                copied = make_copy(snapshots, self._wiring.say)
            self._snapshots = snapshots._replace(folder=copied["folder"], origin=folder)
            options = options | {"copy": copied["folder"], "origin": folder}
            return replace(settings, options=options), [ev.Other(COPIED, copied)]
        if (options.get("attempts") or 1) > 1 and not self._wiring.record.timeline.spans:
            try:
                with interrupt.breakable():
                    snapshots.ask("take")
            except RxError as error:
                raise UsageError(f"--attempts needs snapshots. {error}") from error
        return settings, []

    def equip(self, options: ev.Json) -> Site:
        record = self._wiring.record
        tools = GuardedTools(self._transport, record.clearances, self._wiring.masker)
        tools.configure(**options, restores=record.timeline.restores)
        self._wiring.follow(tools.follow)
        return Site(tools, self._snapshots, record.timeline)

    def let_go(self, *, end_processes: bool) -> None:
        if not self._transport.close(end_processes=end_processes) and self._whereabouts.logged:
            self._wiring.say(
                "The worker could not be reached, so commands may still be running there. "
                f"`rx stop {self._goal}` tries again."
            )


def _attached(place: ev.Json) -> ev.Other:
    return ev.Other(WORKER_ATTACHED, place)

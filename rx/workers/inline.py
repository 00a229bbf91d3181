"""Runs tools in the runner's own process. A call that is cut short by a crash is `unknown`."""

import socket
from collections.abc import Sequence
from pathlib import Path

from rx.core.events import Json, ToolFinished
from rx.core.history import Call
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.ports import OnDelta
from rx.workers.spool import Spool, unknown
from rx.workers.transport import SPOOL_CHANGED, Survey, Whereabouts
from rx.workers.workshop import Workshop


def place_of(spool: Spool, workspace: Path) -> Json:
    return {"spool": spool.identify(), "host": socket.gethostname(), "workspace": str(workspace)}


class InlineTransport:
    """The caller has acquired the spool's lock; `close` releases it."""

    def __init__(
        self,
        spool: Spool,
        workspace: Path,
        workshop: Workshop,
        whereabouts: Whereabouts,
        interrupt: Interrupt,
    ) -> None:
        self._spool, self._workspace, self._whereabouts = spool, workspace, whereabouts
        self._workshop, self._interrupt = workshop, interrupt
        self._toolbox = workshop.make_toolbox(workspace, spool.scratch, {})
        self._place = place_of(spool, workspace)

    def attach(self) -> Json:
        return self._place

    def survey(self, protect: Sequence[str], options: Json) -> Survey:
        return self._workshop.survey(self._workspace, self._spool.scratch, protect, options)

    def configure(self, options: Json) -> None:
        self._toolbox = self._workshop.make_toolbox(self._workspace, self._spool.scratch, options)

    def list_tools(self, server: Json, options: Json) -> list[Json]:
        def heed_interrupt() -> bool:
            if self._interrupt.stop:
                raise Interrupted(self._interrupt.stop)  # `close` ends the server
            return False

        place = self._workspace, self._spool.scratch
        return self._workshop.list_tools(*place, options, server, heed_interrupt)

    def snapshots(self, request: Json) -> Json:
        return self._workshop.snapshots(self._spool.scratch, request)

    def end_processes(self) -> None:
        self._toolbox.close()
        self.configure({})

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ToolFinished:
        if resumed and not self._whereabouts.holds(self._place):
            return unknown(call, SPOOL_CHANGED)
        self._whereabouts.move_to(self._place)
        # Nothing could collect a command that outlived this process, so any stop cancels it.
        return self._spool.result_of(
            call, self._toolbox, lambda text: on_delta("output", text), lambda: bool(interrupt.stop)
        )

    def close(self, *, end_processes: bool, forget: bool = False) -> bool:
        try:
            self._toolbox.close()
        finally:
            self._spool.lock.release()
        return True

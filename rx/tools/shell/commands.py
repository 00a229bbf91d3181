"""A goal's commands, from their start to the end of whatever they leave behind."""

import math
import os
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Literal, NamedTuple

from rx.host.confinement import Child, Confinement
from rx.host.masking import MaskedStream, Masker
from rx.tools.shell.capture import Capture
from rx.tools.shell.live import LiveOutput
from rx.tools.shell.logs import Logs
from rx.tools.shell.residents import RESIDENTS, Program, Resident
from rx.tools.shell.roster import Roster
from rx.tools.shell.spawning import Spawner, reap_later
from rx.tools.shell.watching import Watch

_POLL_S = 0.04
_STRAGGLER_S = 0.1

Ending = Literal["timeout", "cancelled"] | None


class Ran(NamedTuple):
    ending: Ending  # why rx stopped it
    code: int | None  # negative for a signal; None where rx stopped it
    output: Capture
    later_log: str | None


class Job(NamedTuple):
    pid: int
    log: str
    end_mark: str


class Commands:
    def __init__(
        self,
        workspace: str,
        scratch: str,
        hide_env: Collection[str],
        pass_env: Collection[str],
        masker: Masker,
    ) -> None:
        self._roster, self._logs, self._masker = Roster(scratch), Logs(scratch), masker
        self._spawner = Spawner(workspace, hide_env, pass_env, self._roster, self._logs)
        self._spare_log: str | None = None
        self._scratch = scratch

    @property
    def withheld(self) -> list[str]:
        return self._spawner.withheld

    def run(
        self,
        call_id: str,
        command: str,
        confinement: Confinement,
        timeout_s: float | None,
        on_output: Callable[[str], None],
        cancelled: Callable[[], bool],
    ) -> Ran:
        """Run until the shell exits. If a callback raises, the command is left for `salvage`."""
        self._drop_spare_log()
        capture, live = Capture(self._logs.direct(call_id)), LiveOutput(on_output)
        child, reader = self._spawner.command(call_id, command, confinement, report_exit=False)
        watch = later_log = None
        try:
            watch = Watch(child, reader, MaskedStream(self._masker), capture, live)
            ending = _wait(watch, timeout_s, cancelled)
            if ending:
                self._stop(call_id, child, watch)
            else:
                child.wait()
            watch.drain(_STRAGGLER_S)
            if not ending and (watch.pipe_open or _group_lives(child.pid)):
                self._roster.add_survivors(call_id, child.pid)
            live.flush(final=True)
        finally:
            try:
                if watch and watch.pipe_open:
                    later_log = self._spawner.relay(call_id, reader)
            finally:
                self._release(child, reader, watch, capture)
        return Ran(ending, None if ending else child.returncode, capture, later_log)

    def ask(
        self,
        call_id: str,
        program: Program,
        request: bytes,
        confinement: Confinement,
        timeout_s: float,
        on_output: Callable[[str], None],
        cancelled: Callable[[], bool],
    ) -> tuple[Ran, bytes, bool]:
        """With the resident's reply, empty if it has ended, and whether it had to be started."""
        self._drop_spare_log()
        residents = RESIDENTS.setdefault(self._scratch, {})
        resident = residents.pop(program.name, None)
        if resident and (resident.program != program or resident.child.poll() is not None):
            self._dismiss(resident)
            resident = None
        is_new = resident is None
        resident = resident or self._spawner.resident(program, confinement)
        child = resident.child
        self._roster.add_leader(call_id, child.pid)  # so that a salvage ends it
        capture, live = Capture(self._logs.direct(call_id)), LiveOutput(on_output)
        masking = MaskedStream(self._masker)
        watch = Watch(child, resident.output, masking, capture, live, resident.replies)
        try:
            resident.send(request)
            if ending := _wait(watch, timeout_s, cancelled):
                self._stop(program.mark, child, watch)
            watch.drain(0)
            live.flush(final=True)
        finally:
            watch.close()
            capture.close()
        reply = bytes(watch.reply) if watch.has_reply and not ending else b""
        code = child.wait() if watch.exited and not ending else None
        if reply:
            residents[program.name] = resident
        else:
            self._dismiss(resident)
        return Ran(ending, code, capture, None), reply, is_new

    def _dismiss(self, resident: Resident) -> None:
        resident.close()
        with suppress(OSError):
            self._roster.end(resident.program.mark)
        reap_later(resident.child)

    def _stop(self, call_id: str, child: Child, watch: Watch) -> None:
        # Reading goes on meanwhile, or a handler that prints could block on a full pipe.
        with suppress(OSError):
            self._roster.end(call_id, pause=lambda seconds: _keep_reading(watch, seconds))
        if child.poll() is None:
            # Our own unreaped child needs no process table to be told from a stranger.
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)

    def _release(self, child: Child, reader: int, watch: Watch | None, capture: Capture) -> None:
        os.close(reader)
        if watch:
            watch.close()
        if child.poll() is None:
            reap_later(child)
        capture.close()

    def excerpt(self, output: Capture, limit: int) -> str:
        text = output.excerpt(limit)
        if output.logged and output.shown_whole:
            self._spare_log = output.log  # a salvage needs it until the result is stored
        elif output.logged:
            self._logs.account(output.logged)
        return text

    def _drop_spare_log(self) -> None:
        log, self._spare_log = self._spare_log, None
        if log:
            with suppress(OSError):
                os.unlink(log)

    def start(self, call_id: str, command: str, confinement: Confinement) -> Job:
        child, reader = self._spawner.command(call_id, command, confinement, report_exit=True)
        reap_later(child)
        try:
            log = self._spawner.relay(call_id, reader)
        except OSError:
            self._roster.end(call_id)
            raise
        finally:
            os.close(reader)
        return Job(child.pid, log, self._logs.end_mark(call_id))

    def salvage(self, call_id: str, limit: int) -> str:
        with suppress(OSError):
            self._roster.end(call_id)
        logs = list(
            filter(os.path.exists, (self._logs.direct(call_id), self._logs.relayed(call_id)))
        )
        return "".join(_excerpt_of(log, limit // len(logs)) for log in logs)

    def close(self) -> None:
        residents = RESIDENTS.pop(self._scratch, {}).values()
        self._roster.end_all()
        for resident in residents:
            resident.close()
            reap_later(resident.child)
        self._drop_spare_log()


def _wait(watch: Watch, timeout_s: float | None, cancelled: Callable[[], bool]) -> Ending:
    deadline = math.inf if timeout_s is None else time.monotonic() + timeout_s
    while True:
        watch.wait(max(0, min(_POLL_S, deadline - time.monotonic())))
        if watch.exited or watch.has_reply:
            return None
        if cancelled():
            return "cancelled"
        if time.monotonic() >= deadline:
            return "timeout"


def _keep_reading(watch: Watch, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        watch.wait(left)


def _group_lives(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True


def _excerpt_of(log: str, limit: int) -> str:
    capture = Capture(log)
    with suppress(OSError), open(log, "rb") as file:
        while data := file.read(1 << 16):
            capture.remember(data)
    return capture.excerpt(limit)

"""Which processes belong to a goal's calls, in a form that a later process can act on.

A process is signalled only with proof that it is ours: its ID and start time were recorded, its
environment carries the goal's mark, or it is a child of such a process, or shares with one a
session that the goal began. An ID alone proves nothing, since IDs are reused.
"""

import hashlib
import os
import signal
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from rx.tools.shell import process_table as table
from rx.tools.shell.process_table import Process

_GRACE_S = 0.4
_KILL_WAIT_S = 0.4
_POLL_S = 0.01


class Roster:
    def __init__(self, scratch: str) -> None:
        self._path = os.path.join(scratch, "processes")
        identity = os.fsencode(f"{os.path.realpath(scratch)} {os.stat(scratch).st_ino}")
        # The goal is in the name, so that an rx started by a command adds a mark and hides none.
        self.variable = f"RX_CALL_{hashlib.sha256(identity).hexdigest()[:12].upper()}"

    def add_leader(self, call_id: str, pid: int) -> None:
        """Record a new child, whose ID is also that of its group and session."""
        with suppress(OSError, IndexError):
            self._append(call_id, [(pid, table.start_time(pid))])

    def add_survivors(self, call_id: str, leader: int) -> None:
        """Record who outlives a shell that has just ended, while its session still proves it."""
        with suppress(OSError):
            left = [p for p in table.living_processes(self.variable) if p.session == leader]
            self._append(call_id, [(p.pid, p.started) for p in left])

    def _append(self, call_id: str, members: Iterable[tuple[int, int]]) -> None:
        # The newline leads, so that a torn entry cannot spoil the next.
        entries = (f"\n{call_id} {table.numbering()} {pid} {started}" for pid, started in members)
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            os.write(descriptor, "".join(entries).encode())
        finally:
            os.close(descriptor)

    def end(self, call_id: str | None, pause: Callable[[float], object] = time.sleep) -> None:
        """End one call's processes, or every call's: SIGTERM first, then SIGKILL."""
        known = self._recorded(call_id)
        asked = False
        began = time.monotonic()
        while members := self._members(call_id, known):
            waited = time.monotonic() - began
            for process in members:
                known.add((process.pid, process.started))
                if waited > _GRACE_S:
                    _send(process, signal.SIGKILL)
                elif not asked:
                    # Once only: whatever starts after this may be a handler's cleaning up.
                    _send(process, signal.SIGTERM, signal.SIGCONT)
            if asked and waited > _GRACE_S + _KILL_WAIT_S:
                return  # another user's process, or one stuck in the kernel
            asked = True
            pause(_POLL_S)

    def end_all(self) -> None:
        with suppress(OSError):
            self.end(None)
            os.unlink(self._path)

    def _recorded(self, call_id: str | None) -> set[tuple[int, int]]:
        known = set()
        with suppress(OSError), open(self._path, errors="replace") as file:
            for line in file:
                with suppress(ValueError):
                    call, numbering, pid, started = line.split()
                    if call_id in (None, call) and numbering == table.numbering():
                        known.add((int(pid), int(started)))
        return known

    def _members(self, call_id: str | None, known: set[tuple[int, int]]) -> list[Process]:
        starts: dict[int, list[int]] = {}
        for pid, started in known:
            starts.setdefault(pid, []).append(started)
        own_session = os.getsid(0)
        others = [p for p in table.living_processes(self.variable) if p.session != own_session]
        members = {
            p
            for p in others
            if (p.mark is not None and call_id in (None, p.mark))
            or any(table.same_start(p.started, started) for started in starts.get(p.pid, ()))
        }
        while True:
            pids = {p.pid for p in members}
            # Only sessions that we began: a user's daemon may start a job with our environment.
            sessions = {p.session for p in members if p.session in pids or p.session in starts}
            related = {p for p in others if p.parent in pids or p.session in sessions}
            if related <= members:
                # Parents first, or a shell would run its next command when its child dies.
                return sorted(members, key=lambda p: (p.started, p.pid))
            members |= related


def _send(process: Process, *signals: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        for number in signals:
            # A whole group at once leaves no time to fork out of reach.
            if number == signal.SIGKILL and process.group == process.pid:
                os.killpg(process.group, number)
            else:
                os.kill(process.pid, number)

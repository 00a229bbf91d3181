"""A goal's folder on the worker's machine, which makes each call start at most once.

- Only the holder of `lock` runs calls, so whoever gets it knows that no call is being run.
- A claim is on the disk before its call starts, and stays until the goal is removed.
- The spool's ID is the first line of its claims. "No claim" proves that a call never started only
  in a spool with the ID that the goal's log expects.
"""

import fcntl
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import orjson

from rx.core.errors import StoreError
from rx.core.events import Status, ToolFinished, data_of
from rx.core.history import Call, digest_of
from rx.core.ports import Toolbox
from rx.host.locks import FileLock
from rx.host.paths import make_private_dir, sync_folder

VERSION = 1
_SYNC_RESULTS_FROM_MS = 1000  # a result that took this long is worth keeping through a power cut


def unknown(call: Call, why: str, output: str = "") -> ToolFinished:
    text = (
        f"The outcome of this call is unknown: {why}. It may have had all, some or none of its "
        "effect, and it was not run again. Look at the current state before you repeat it."
    )
    return ToolFinished(call.id, "unknown", f"{text}\nOutput so far:\n{output}" if output else text)


def not_started(call: Call, status: Status, why: str) -> ToolFinished:
    return ToolFinished(call.id, status, f"Not run: {why}.")


def claim_of(call: Call) -> str:
    # A store restored from a backup reuses call IDs, and must not get another call's result.
    return digest_of(call.id, call.name, call.args)


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder / "tools"
        self.lock = FileLock(folder / "lock")
        self._ledger, self._result = folder / "claims", folder / "result"
        self._claims: set[str] | None = None
        self._pinned: int | None = None

    @classmethod
    def of_goal(cls, goal_folder: Path) -> "Spool":
        """The one that a goal, or a branch of it, has on rx's own machine."""
        return cls(goal_folder / "spool")

    def pin(self) -> None:
        """Remember which spool this is. Its claims stay open, so no other file gets their inode."""
        self._pinned = os.open(self._ledger, os.O_RDONLY)

    def is_lost(self) -> bool:
        """Whether the pinned spool has been removed, or another put in its place."""
        if self._pinned is None:
            return False
        try:
            return not os.path.samestat(os.fstat(self._pinned), os.stat(self._ledger))
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    def identify(self) -> str:
        """The spool's ID, after creating the spool if it is missing."""
        if not self._ledger.exists():
            make_private_dir(self.scratch)
            spool_id = os.urandom(8).hex()
            fresh = self.folder / f"claims.{spool_id}"
            _write(fresh, f"rx-spool {VERSION} {spool_id}".encode(), os.O_CREAT, sync=True)
            try:
                os.link(fresh, self._ledger)  # unlike a rename, this never replaces a rival's
            except FileExistsError:
                pass
            except OSError:  # a file system without links
                fresh.replace(self._ledger)
            fresh.unlink(missing_ok=True)
            sync_folder(self.folder)
        with self._ledger.open("rb") as ledger:
            header = ledger.readline(100).decode(errors="replace").split()
        if len(header) != 3 or header[:2] != ["rx-spool", str(VERSION)]:
            raise StoreError(
                f"{self._ledger} is damaged, or was written by a newer rx. Upgrade rx, or remove "
                f"{self.folder}: a call that was running is then reported as unknown."
            )
        return header[2]

    def result_of(
        self,
        call: Call,
        toolbox: Toolbox,
        on_output: Callable[[str], None],
        cancelled: Callable[[], bool],
    ) -> ToolFinished:
        """Run the call if it never started, else give what is known of it. Hold the lock."""
        claim = claim_of(call)
        if self._claims is None:
            self._claims = set(self._ledger.read_text(errors="replace").split("\n")[1:])
        if claim in self._claims:
            why = "the process that ran it ended before it had a result"
            return self._stored(claim) or unknown(call, why, toolbox.salvage(call.id))
        self._claims.add(claim)
        try:
            # The line break comes first, so that a torn claim can't swallow the next one.
            _write(self._ledger, f"\n{claim}".encode(), os.O_APPEND, sync=True)
        except OSError as error:
            why = f"rx could not record its start in {self.folder} ({error.strerror})"
            return not_started(call, "error", why)
        started = time.monotonic()
        if cancelled():
            result = not_started(call, "cancelled", "the goal was stopped first")
        else:
            result = toolbox.run(call, on_output, cancelled)
        self._store(claim, result, (time.monotonic() - started) * 1000 >= _SYNC_RESULTS_FROM_MS)
        return result

    def _store(self, claim: str, result: ToolFinished, sync: bool) -> None:
        """Calls come one at a time, each after the last result is in the log: keep only one."""
        if self.is_lost():
            return
        fresh = self._result.with_suffix(".new")
        with suppress(OSError):  # the runner can still get it from memory
            _write(fresh, orjson.dumps([claim, data_of(result)]), os.O_CREAT | os.O_TRUNC, sync)
            self._result.unlink(missing_ok=True)  # ext4 flushes a file that is renamed over another
            fresh.rename(self._result)
            if sync:
                sync_folder(self.folder)

    def _stored(self, claim: str) -> ToolFinished | None:
        try:
            stored_claim, data = orjson.loads(self._result.read_bytes())
            return ToolFinished(**data) if stored_claim == claim else None
        except (OSError, ValueError, TypeError):
            return None


def _write(path: Path, data: bytes, flags: int, sync: bool) -> None:
    fd = os.open(path, os.O_WRONLY | flags, 0o600)
    try:
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(fd, rest) :]
        if sync:
            _sync(fd)
    finally:
        os.close(fd)


def _sync(fd: int) -> None:
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):  # macOS's fsync stops at the drive's cache
        with suppress(OSError):
            fcntl.fcntl(fd, full_sync)
            return
    os.fsync(fd)

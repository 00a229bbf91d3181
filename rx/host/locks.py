"""Locks that the operating system releases when their process dies."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


class FileLock:
    """An exclusive `flock`, which no child inherits. Its file holds the owner's process ID."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._fd: int | None = None

    def acquire(self, *, wait: bool = False) -> bool:
        while self._fd is None:
            fd = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                if not _flock(fd, fcntl.LOCK_EX, wait):
                    if not _flock(fd, fcntl.LOCK_SH):
                        return False
                    time.sleep(0.001)  # only `holder` was looking
                elif _is_file_at(fd, self._path):  # else the last owner has just removed it
                    with suppress(OSError):  # a full disk must not keep `rx rm` from its lock
                        os.pwrite(fd, b"%-20d" % os.getpid(), 0)
                    self._fd = fd
            finally:
                if self._fd is None:
                    os.close(fd)
        return True

    def release(self) -> None:
        if self._fd is not None:
            with suppress(OSError):
                if _is_file_at(self._fd, self._path):
                    self._path.unlink()
            os.close(self._fd)
            self._fd = None

    @contextmanager
    def held(self, on_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Waits for it."""
        if not self.acquire():
            on_waiting()
            self.acquire(wait=True)
        try:
            yield
        finally:
            self.release()

    def holder(self) -> int | None:
        """The owner's process ID: 0 if it has not written one, None if the lock is free."""
        try:
            fd = os.open(self._path, os.O_RDONLY)
        except FileNotFoundError:
            return None
        try:
            for _ in range(20):
                if _flock(fd, fcntl.LOCK_SH):
                    return None
                if (text := os.pread(fd, 20, 0).strip()).isdigit():
                    return int(text)
                time.sleep(0.005)
            return 0
        finally:
            os.close(fd)


def _flock(fd: int, kind: int, wait: bool = False) -> bool:
    try:
        fcntl.flock(fd, kind if wait else kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_file_at(fd: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(fd), path.stat())
    except FileNotFoundError:
        return False

"""Empties a folder of the user's that a fork began to fill, and never came to own.

A note in `RX_HOME` names the fork, and its time is the fork's last sign of life. After a kill, the
folder is emptied only if all that it holds was last changed while that fork lived.
"""

import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rx.app.home import Home
from rx.core.errors import RxError, UsageError
from rx.host.locks import FileLock
from rx.host.paths import make_private_dir, remove_tree

_BEAT_S, _SLACK_S = 0.1, 1.0


@contextmanager
def filling(home: Home, goal: str, folder: Path) -> Iterator[None]:
    """Around all that lies between an empty folder and a stored goal."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
    note, existed = make_private_dir(home.folder / "forking") / name, folder.exists()
    if not (lock := FileLock(note.with_suffix(".lock"))).acquire():
        raise UsageError(f"Another fork is filling {folder}. Name another folder with -C.")
    try:
        _make_room(home, note, folder)
        note.write_text(f"{goal} {time.time()}")
        try:
            with _beating(note):
                yield
        except BaseException:
            with suppress(OSError, RxError):  # else the note stays, for the next try
                if not home.get(goal):
                    _empty(folder) if existed else remove_tree(folder)
                note.unlink()
            raise
        note.unlink(missing_ok=True)
    finally:
        lock.release()


def _make_room(home: Home, note: Path, folder: Path) -> None:
    try:
        if not os.path.lexists(folder) or (folder.is_dir() and not os.listdir(folder)):
            return None
        if _is_abandoned(home, note, folder):
            return _empty(folder)
    except OSError as error:
        raise UsageError(
            f"Could not use {folder}: {error.strerror}. Name another with -C."
        ) from error
    raise UsageError(f"{folder} exists, and is no empty folder. Name another with -C.")


def _is_abandoned(home: Home, note: Path, folder: Path) -> bool:
    def fail(error: OSError) -> None:
        raise error

    try:
        goal, began = note.read_text().split()
        earliest, latest = float(began) - _SLACK_S, note.stat().st_mtime + _SLACK_S
        return not home.get(goal) and all(
            earliest <= os.lstat(os.path.join(parent, name)).st_ctime <= latest
            for parent, folders, files in os.walk(folder, onerror=fail)
            for name in (*folders, *files)
        )
    except (OSError, ValueError):
        return False


def _empty(folder: Path) -> None:
    """It stays itself: it may be a mount point, or a shell's current folder."""
    for path in folder.iterdir():
        remove_tree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


@contextmanager
def _beating(note: Path) -> Iterator[None]:
    over = threading.Event()

    def beat() -> None:
        with suppress(OSError):
            while not over.wait(_BEAT_S):
                os.utime(note)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        over.set()

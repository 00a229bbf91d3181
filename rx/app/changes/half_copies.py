"""Tells a folder that a killed fork left half filled from any other that is in the way.

It is never emptied: a file that the user has put there since would look like the fork's own.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rx.app.home import Home
from rx.core.errors import UsageError
from rx.host.locks import FileLock
from rx.host.paths import make_private_dir


@contextmanager
def filling(home: Home, goal: str, folder: Path) -> Iterator[None]:
    """Around all that lies between an empty folder and a stored goal."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
    note = make_private_dir(home.folder / "forking") / name
    if not (lock := FileLock(note.with_suffix(".lock"))).acquire():
        raise UsageError(f"Another fork is filling {folder}. Name another folder with -C.")
    try:
        if not _is_free(folder):
            if note.exists() and not home.get(note.read_text()):
                raise UsageError(
                    f"{folder} holds the copy of a fork that never finished. "
                    "Remove it and fork again, or name another folder with -C."
                )
            raise UsageError(f"{folder} exists, and is no empty folder. Name another with -C.")
        note.write_text(goal)
        try:
            yield
        finally:
            if home.get(goal) or _is_free(folder):
                note.unlink(missing_ok=True)
    finally:
        lock.release()


def _is_free(folder: Path) -> bool:
    try:
        return not os.path.lexists(folder) or (folder.is_dir() and not os.listdir(folder))
    except OSError as error:
        raise UsageError(
            f"Could not use {folder}: {error.strerror}. Name another with -C."
        ) from error

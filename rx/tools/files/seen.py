"""What the model last saw of each file, so that it never overwrites a change unawares."""

import hashlib
import os
from contextlib import suppress
from io import BufferedReader

_HASHED_BYTES = 16_000_000


def stamp_of(file: BufferedReader) -> str:
    """By content, which a `touch` keeps and an edit within one clock tick does not."""
    status = os.fstat(file.fileno())
    if status.st_size > _HASHED_BYTES:
        return f"{status.st_size} {status.st_mtime_ns}"
    digest = hashlib.sha256(file.read(_HASHED_BYTES)).hexdigest()
    file.seek(0)
    return digest


class SeenFiles:
    def __init__(self, scratch: str, restores: int) -> None:
        # The model is told of a restore, so what it saw before one counts no more.
        self._folder = os.path.join(scratch, f"seen{restores or ''}")
        os.makedirs(self._folder, mode=0o700, exist_ok=True)

    def _entry(self, path: str) -> str:
        return os.path.join(self._folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:32])

    def last(self, path: str) -> str | None:
        try:
            with open(self._entry(path), errors="replace") as file:
                return file.read()
        except OSError:
            return None

    def note(self, path: str, stamp: str) -> None:
        if self.last(path) != stamp:
            # A full disk must not stop the model from reading.
            with suppress(OSError), open(self._entry(path), "w") as file:
                file.write(stamp)

    def note_written(self, path: str, data: bytes) -> None:
        if len(data) <= _HASHED_BYTES:
            self.note(path, hashlib.sha256(data).hexdigest())
        else:
            with suppress(OSError), open(path, "rb") as file:
                self.note(path, stamp_of(file))

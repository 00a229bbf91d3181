"""A chat's file: one JSON entry a line, only ever appended to. It is no goal, and not in rx.db."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson

from rx.app.tally import now
from rx.core.errors import GoalBusy, StoreError
from rx.core.events import Json
from rx.host.locks import FileLock
from rx.host.paths import make_private_dir, sync_folder
from rx.host.text import decode_8bit

VERSION = 1
STARTED, CONFIGURED = "chat.started", "chat.configured"
SAID, COMMANDED = "user.said", "user.commanded"
DECIDED, REPLIED, ORDERED = "router.decided", "router.replied", "goal.ordered"
_NEEDS: dict[str, dict[str, type]] = {
    STARTED: {"workspace": str},
    CONFIGURED: {"options": dict},
    SAID: {"text": str},
    COMMANDED: {"text": str},
    REPLIED: {"text": str},
    ORDERED: {"goal": str, "action": str, "text": str},
}


class Entry(NamedTuple):
    at: str
    type: str
    data: Json


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Could not use {path}: {error.strerror}. Check that its folder is writable and its "
            "disk has space, or set another RX_HOME."
        ) from error


def read_entries(path: Path, say: Callable[[str], None] = lambda text: None) -> list[Entry]:
    with explained(path):
        lines = decode_8bit(path.read_bytes()).removeprefix("\ufeff").split("\n")
    read = [(n, _entry(line, path)) for n, line in enumerate(lines, 1) if line.strip()]
    # A last line with no end was torn by a kill, before anything came of it.
    if damaged := [n for n, entry in read if entry is None and n < len(lines)]:
        more = f" and {len(damaged) - 1:,} more" * bool(damaged[1:])
        say(f"{path} is damaged at line {damaged[0]}{more}. The chat goes on without that.")
    entries = [entry for _, entry in read if entry]
    if not (entries and entries[0].type == STARTED):
        raise StoreError(f"{path} does not start as a chat does. Remove it with `rx chat --rm`.")
    return entries


def _entry(line: str, path: Path) -> Entry | None:
    try:
        fields = orjson.loads(line)
        if (version := fields["v"]) > VERSION:
            raise StoreError(
                f"{path} has version {version} (v), written by a newer rx; this one reads "
                f"version {VERSION}. Upgrade rx."
            )
        entry = Entry(fields["at"], fields["type"], fields["data"])
        if not (datetime.fromisoformat(entry.at).tzinfo and isinstance(entry.data, dict)):
            return None
        needs = _NEEDS.get(entry.type, {}).items()
        return entry if all(isinstance(entry.data[k], kind) for k, kind in needs) else None
    except (ValueError, LookupError, TypeError):
        return None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    lock = FileLock(path.with_suffix(".lock"))
    with explained(path):
        make_private_dir(path.parent)
        if not lock.acquire():
            raise GoalBusy(f"Chat {path.stem} is open in process {lock.holder()}. Leave it there.")
    try:
        yield
    finally:
        lock.release()


class ChatLog:
    """The caller holds the chat's lock, and has masked what it adds. It suits any thread."""

    def __init__(self, path: Path, entries: list[Entry]) -> None:
        self.id, self.entries, self._path = path.stem, entries, path
        self._stored, self._lock = len(entries), threading.Lock()

    @property
    def is_stored(self) -> bool:
        return bool(self._stored)

    def add(self, kind: str, **data: object) -> None:
        with self._lock:
            self.entries.append(Entry(now(), kind, data))
            # A chat that was only opened, or only looked around in, leaves no file.
            if self._stored or kind in (SAID, ORDERED):
                with explained(self._path):
                    self._append(self.entries[self._stored :])
                self._stored = len(self.entries)

    def _append(self, entries: list[Entry]) -> None:
        data = b"".join(orjson.dumps({"v": VERSION, **e._asdict()}) + b"\n" for e in entries)
        with open(self._path, "a+b", opener=partial(os.open, mode=0o600)) as file:
            size = file.tell()
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                file.seek(0)
                whole, ending, last = file.read().rpartition(b"\n")
                if _entry(decode_8bit(last), self._path):
                    data = b"\n" + data
                else:
                    file.truncate(len(whole + ending))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if not size:
            sync_folder(self._path.parent)

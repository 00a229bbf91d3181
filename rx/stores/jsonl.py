"""Events as JSON lines, and the file that mirrors a goal's events in that form."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import orjson

from rx.core.errors import StoreError
from rx.core.events import VERSION, Event
from rx.host.paths import make_private_dir


def to_line(event: Event) -> bytes:
    goal, run, seq, at, kind, data = event
    line = orjson.dumps(
        {"v": VERSION, "goal": goal, "run": run, "seq": seq, "at": at, "type": kind, "data": data},
        option=orjson.OPT_APPEND_NEWLINE,
    )
    if not line.isascii():
        for character, escape in _ESCAPES:
            line = line.replace(character, escape)
    return line


# Legal in JSON, but some readers split lines at the first three, and terminals obey the rest.
_ESCAPES = [(c.encode(), b"\\u%04x" % ord(c)) for c in "\x85\u2028\u2029\x90\x9b\x9d"]


def refuse_newer(version: int, what: str) -> None:
    if version > VERSION:
        raise StoreError(
            f"{what} has events of version {version} (v), written by a newer rx; "
            f"this one reads version {VERSION}. Upgrade rx."
        )


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


class Mirror:
    """A copy for people and `tail -f`. It is never synced, since the store can rebuild it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._fd: int | None = None

    def append(self, event: Event) -> None:
        if self._fd is None:
            make_private_dir(self.path.parent)
            self._fd = _private(str(self.path), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(self._fd, to_line(event))

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None

    def matches(self, events: Iterable[Event]) -> bool:
        try:
            with self.path.open("rb") as file:
                lines = map(to_line, events)
                return all(file.read(len(line)) == line for line in lines) and not file.read(1)
        except OSError:
            return False

    def rebuild(self, events: Iterable[Event], say: Callable[[str], None]) -> None:
        """Only the goal's writer may call this."""
        self.close()
        make_private_dir(self.path.parent)
        fresh, stored = self.path.with_suffix(".new"), 0
        with open(fresh, "wb", opener=_private) as file:
            for event in events:
                file.write(to_line(event))
                stored += 1
        if self._last_seq() > stored:
            kept = self.path.with_suffix(f".ahead-of-{stored}.jsonl")
            self.path.replace(kept)
            say(f"{self.path} had events that the store lacks. They are kept in {kept.name}.")
        fresh.replace(self.path)

    def _last_seq(self) -> int:
        last = 0
        try:
            with self.path.open("rb") as file:
                for line in file:
                    try:
                        last = max(last, int(orjson.loads(line)["seq"]))
                    except (ValueError, LookupError, TypeError):
                        continue
        except OSError:
            pass
        return last

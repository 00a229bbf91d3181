"""What a snapshot knows of one path, and how a file's bytes are stored."""

import stat
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rx.snapshots.objects import ID_BYTES, Objects

CHUNK_BYTES = 2**20  # a file that grows or changes in place shares its other chunks
LARGEST_FILE = 50 * 2**20
# Why a path's content is not covered. No object's name starts with `!`.
IGNORED, HUGE, UNREADABLE, SPECIAL = "!ignored", "!huge", "!unreadable", "!special"


class Entry(NamedTuple):
    mode: int  # with the type's bits
    size: int = 0
    content: str = ""  # an object: the bytes or a link's target; for a long file, its chunks' names

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_covered(self) -> bool:
        return self.content[:1] != "!"


Change = tuple[Entry | None, Entry | None]


def uncovered(mode: int, why: str) -> Entry:
    return Entry(stat.S_IFMT(mode), 0, why)


def is_covered(*entries: Entry | None) -> bool:
    return all(entry is None or entry.is_covered for entry in entries)


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.is_folder


def parents_of(path: str) -> Iterator[str]:
    """The nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def git_folder_of(path: str) -> str | None:
    """The `.git` that the path is, or lies in."""
    above, found, _ = f"/{path}/".partition("/.git/")
    return f"{above}/.git"[1:] if found else None


def store(objects: Objects, mode: int, chunks: Iterable[bytes], was: Entry | None = None) -> Entry:
    """Every chunk but the last is `CHUNK_BYTES` long. `was` is the file in a pinned snapshot."""
    names, size = [], 0
    earlier = iter(chunk_names(objects, was) if was and was.size else ())
    for chunk in chunks:
        names.append(objects.put(chunk, like=next(earlier, None)))
        size += len(chunk)
    content = names[0] if len(names) == 1 else objects.put(bytes.fromhex("".join(names)))
    return Entry(mode, size, content)


def store_bytes(objects: Objects, mode: int, data: bytes) -> Entry:
    starts = range(0, len(data), CHUNK_BYTES)
    return store(objects, mode, (data[start : start + CHUNK_BYTES] for start in starts))


def chunk_names(objects: Objects, entry: Entry) -> list[str]:
    if entry.size <= CHUNK_BYTES:
        return [entry.content]
    listed = objects.get(entry.content)
    return [listed[at : at + ID_BYTES].hex() for at in range(0, len(listed), ID_BYTES)]


def content_of(objects: Objects, entry: Entry | None) -> bytes:
    return b"".join(map(objects.get, chunk_names(objects, entry))) if entry else b""

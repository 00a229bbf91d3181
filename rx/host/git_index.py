"""Reads which files a repository tracks. git isn't asked: its config can make it run code."""

import os
import struct
from functools import lru_cache

_STAT_BYTES = 40
_EXTENDED = 0x4000


def tracked_paths(git_folder: str) -> frozenset[str]:
    """Each tracked file and each folder above one. Empty if the index can't be read."""
    index = f"{git_folder}/index"
    try:
        status = os.stat(index)
        return _read(index, status.st_mtime_ns, status.st_size) if status.st_size else frozenset()
    except OSError:
        return frozenset()


@lru_cache(maxsize=1)
def _read(index: str, *stamp: int) -> frozenset[str]:
    with open(index, "rb") as file:
        data = file.read()
    for hash_bytes in (20, 32):  # SHA-1, else SHA-256: the file doesn't say which
        try:
            files = _names(data, hash_bytes)
        except (ValueError, IndexError, struct.error):
            continue
        paths = set(files)
        while files := {name.rpartition("/")[0] for name in files} - paths:
            paths |= files
        return frozenset(paths)
    return frozenset()


def _names(data: bytes, hash_bytes: int) -> set[str]:
    signature, version, count = struct.unpack_from(">4sII", data)
    if signature != b"DIRC":
        raise ValueError("not an index")
    names, name, at = set(), b"", 12
    for _ in range(count):
        start = at
        (flags,) = struct.unpack_from(">H", data, at + _STAT_BYTES + hash_bytes)
        at += _STAT_BYTES + hash_bytes + (4 if flags & _EXTENDED else 2)
        kept = b""
        if version == 4:  # a name is the last one, less some bytes, plus its own end
            dropped = data[at] & 0x7F
            while data[at] & 0x80:
                at += 1
                dropped = (dropped + 1) << 7 | data[at] & 0x7F
            kept, at = name[: len(name) - dropped], at + 1
        end = data.index(b"\0", at)
        name = kept + data[at:end]
        if min(len(name), 0xFFF) != flags & 0xFFF or not name:
            raise ValueError("another hash, or a split index")
        at = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        names.add(os.fsdecode(name))
    return names

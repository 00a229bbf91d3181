"""Tells from its status that a file is unchanged, and keeps that knowledge from goal to goal."""

import os
import zlib
from collections.abc import Mapping

from rx.snapshots.entries import Entry
from rx.snapshots.objects import Objects

_SECOND_NS = 10**9
_TICK_NS, _COARSE_TICK_NS = 50_000_000, 2 * _SECOND_NS


def stamp_of(status: os.stat_result) -> int:
    s = status
    return hash((s.st_mtime_ns, s.st_ctime_ns, s.st_size, s.st_ino, s.st_mode))


def is_settled(status: os.stat_result, scan_began_ns: int) -> bool:
    """A file as new as the scan could change again within the clock's tick, and look the same."""
    newest = max(status.st_mtime_ns, status.st_ctime_ns)
    return newest < scan_began_ns - (_TICK_NS if newest % _SECOND_NS else _COARSE_TICK_NS)


def load_stamps(objects: Objects, folder: str) -> dict[int, str]:
    """Content by stamp. The caller holds the store's lock, so all of it is there."""
    rows = objects.query("SELECT data FROM stamps WHERE folder = ?", os.fsencode(folder))
    try:
        words = zlib.decompress(rows[0][0]).decode().split()
        return dict(zip(map(int, words[::2]), words[1::2], strict=True))
    except (IndexError, ValueError, TypeError, zlib.error):
        return {}


def save_stamps(
    objects: Objects, folder: str, root: str, stamps: dict[str, int], entries: Mapping[str, Entry]
) -> None:
    """They are dropped along with the snapshot that holds their content."""
    known = ((stamp, entries[path]) for path, stamp in stamps.items())
    text = " ".join(f"{stamp} {e.content}" for stamp, e in known if e.content and e.is_covered)
    row = os.fsencode(folder), root, zlib.compress(text.encode(), 1)
    with objects.transaction() as db:
        db.execute("INSERT OR REPLACE INTO stamps VALUES (?, ?, ?)", row)

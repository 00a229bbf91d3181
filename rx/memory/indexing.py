"""Brings a collection up to date with its files. Each batch is one transaction, so a kill loses
at most a second's work, and a search meanwhile sees whole files."""

import hashlib
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from rx.memory.passages import Progress
from rx.memory.reading import Unreadable
from rx.memory.reading.documents import Cutter, load, suffix_of
from rx.memory.store import Collection, Source, Store
from rx.memory.walking import Walk, is_in_place, is_settled, lies_in, stamp_of

_BATCH_S, _BATCH_BYTES = 1.0, 2**20
_UNREAD = "-"  # the digest of a file that is skipped


class FileIndexer:
    def __init__(self, store: Store, collection: Collection, cutter: Cutter) -> None:
        self._store, self._collection, self._cutter = store, collection, cutter
        self.counts: Counter[str] = Counter()
        self.skipped: dict[str, str] = {}
        self._gone: dict[str, list[Source]] = {}  # by digest, as each may turn up elsewhere
        self._unseen: dict[str, dict[str, Source]] = {}  # likewise, those outside the walk
        self._writes: list[Callable[[], None]] = []
        self._bytes, self._written_at = 0, time.monotonic()

    def update(self, roots: Sequence[str], progress: Progress) -> None:
        walk, known = Walk(roots), self._store.sources(self._collection)
        self.skipped |= walk.skipped
        walked = set(roots)
        for path in known.keys() - walk.files.keys():
            if lies_in(path, walked) and not lies_in(path, walk.closed):
                self._gone.setdefault(known[path].digest, []).append(known[path])
            elif not lies_in(path, walk.closed):
                self._unseen.setdefault(known[path].digest, {})[path] = known[path]
        due, recipe = [], self._cutter.recipe
        for path, stamp in walk.files.items():
            if (source := known.get(path)) and source.stamp == f"{stamp} {recipe}":
                self._tally(path, "unchanged", source.digest, source.remark)
            else:
                due.append(path)
        for done, path in enumerate(sorted(due)):
            progress("files", done, len(due))
            self._read(path, known.get(path))
            if self._bytes > _BATCH_BYTES or time.monotonic() - self._written_at > _BATCH_S:
                self._write()
        if gone := [source for sources in self._gone.values() for source in sources]:
            self.counts["removed"] = sum(source.digest != _UNREAD for source in gone)
            ids = [source.id for source in gone]
            self._writes.append(partial(self._store.remove, self._collection, ids))
        self._write()

    def _read(self, path: str, known: Source | None) -> None:
        store, collection, recipe = self._store, self._collection, self._cutter.recipe
        stamp, suffix = "", suffix_of(path)
        try:
            status = os.stat(path)
            # One that was written a moment ago is compared by its bytes next time.
            stamp = f"{stamp_of(status)} {recipe if is_settled(status) else '?'}"
            data = load(path, status.st_size)
            digest = hashlib.sha256(os.fsencode(f"{recipe} {suffix}\n") + data).hexdigest()
            if known and known.digest == digest:
                self._writes.append(partial(store.restamp, known, stamp))
                return self._tally(path, "unchanged", digest, known.remark)
            if not known and (source := self._take_moved(digest)):
                self._writes.append(partial(store.move, collection, source, path, stamp))
                return self._tally(path, "moved", digest, source.remark)
            passages, remark = self._cutter.file(data, suffix)
            self._bytes += len(data)
        except Unreadable as why:
            passages, digest, remark = [], _UNREAD, str(why)
        except OSError as error:
            passages, digest, remark, stamp = [], _UNREAD, f"can't be read: {error.strerror}", ""
        self._writes.append(partial(store.put, collection, path, passages, stamp, digest, remark))
        was_read = known and known.digest != _UNREAD
        return self._tally(path, "changed" if was_read else "added", digest, remark)

    def _take_moved(self, digest: str) -> Source | None:
        """One with these bytes that is no longer where it was, as after a folder's renaming."""
        if self._gone.get(digest):
            return self._gone[digest].pop()
        unseen = self._unseen.get(digest, {})
        while unseen:
            path, source = unseen.popitem()
            if not is_in_place(path):
                return source
        return None

    def _tally(self, path: str, outcome: str, digest: str, remark: str) -> None:
        if remark:
            self.skipped[path] = remark
        if digest != _UNREAD:
            self.counts[outcome] += 1

    def _write(self) -> None:
        if self._writes:
            with self._store.writing():
                for write in self._writes:
                    write()
        self._writes, self._bytes, self._written_at = [], 0, time.monotonic()

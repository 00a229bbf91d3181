"""`snapshots.db`: compressed objects under the hash of their content, and who needs which.

- An object is stored no later than any that refers to it, and a root is pinned with its last one.
- Whoever adds objects holds the lock shared, from its first look until its pin. `rx gc` holds it
  alone while it removes some, so nothing that was found present vanishes before it is pinned.
"""

import fcntl
import hashlib
import os
import sqlite3
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from rx.core.errors import StoreError
from rx.host import database
from rx.host.paths import make_private_dir
from rx.host.vacuuming import give_space_back
from rx.snapshots.packing import apply_difference, difference, pack, unpack

FILE_NAME = "snapshots.db"
ID_BYTES = 20
APPLICATION_ID = 0x7278736E  # "rxsn"
_BATCH_BYTES = 4 * 2**20  # a transaction this small keeps no other goal waiting
_DIFFERENCES_FROM, _LONGEST_CHAIN, _ROW_BYTES = 512, 1000, 64
_PRAGMAS = (*database.DURABLE, "wal_autocheckpoint = 200")  # a file that is reused syncs sooner
MIGRATIONS = [
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        "CREATE TABLE objects (id BLOB PRIMARY KEY, base BLOB, data BLOB NOT NULL)",
        "CREATE INDEX objects_by_base ON objects (base) WHERE base IS NOT NULL",
        "CREATE TABLE pins (owner TEXT, root TEXT, PRIMARY KEY (owner, root)) WITHOUT ROWID",
        "CREATE TABLE heads "
        "(owner TEXT, folder BLOB, root TEXT NOT NULL, PRIMARY KEY (owner, folder))",
        "CREATE TABLE stamps (folder BLOB PRIMARY KEY, root TEXT NOT NULL, data BLOB NOT NULL)",
    )
]


class _Chain(NamedTuple):
    """An object's content, and the differences that it is stored as."""

    content: bytes
    links: int
    weight: int


class Objects:
    """For one thread at a time."""

    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self._unwritten: dict[bytes, tuple[bytes | None, bytes]] = {}
        self._last_name, self._last = "", _Chain(b"", 0, 0)  # the likeliest next base
        self._unwritten_bytes = 0
        with self._translating():
            locks = make_private_dir(home / "locks")
            self._db = database.connect(
                self.path,
                MIGRATIONS,
                application_id=APPLICATION_ID,
                pragmas=_PRAGMAS,
                setup_lock=locks / ".snapshots-setup",
            )
        self._lock_path = locks / ".snapshots"

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StoreError(
                f"Could not use {self.path}: {getattr(error, 'strerror', None) or error}. "
                "Check that its disk has space; if it is damaged, move it away."
            ) from error

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._translating():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Also stores the objects that have been put."""
        with self._translating(), database.transaction(self._db):
            rows = [(key, *row) for key, row in self._unwritten.items()]
            self._db.executemany("INSERT OR IGNORE INTO objects VALUES (?, ?, ?)", rows)
            yield self._db
        self._unwritten, self._unwritten_bytes = {}, 0

    @contextmanager
    def locked(self, *, alone: bool = False) -> Iterator[None]:
        with self._translating():
            fd = os.open(self._lock_path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            with self._translating():
                fcntl.flock(fd, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            yield
        finally:
            os.close(fd)

    def put(self, data: bytes, like: str | None = None) -> str:
        """`like` names a pinned object that this may differ little from."""
        key = _key(data)
        if key in self._unwritten or self.query("SELECT 1 FROM objects WHERE id = ?", key):
            return key.hex()
        base, packed, chain = None, b"", _Chain(data, 0, 0)
        if like and len(data) >= _DIFFERENCES_FROM:
            with suppress(StoreError):
                old = self._last if self._last_name == like else self._rebuild(like)
                change = difference(old.content, data)
                longer = _Chain(data, old.links + 1, old.weight + len(change) + _ROW_BYTES)
                # Whole again once the differences weigh as much, so that disk stays linear.
                if longer.weight < len(data) and longer.links <= _LONGEST_CHAIN:
                    base, packed, chain = bytes.fromhex(like), pack(change), longer
            self._last_name, self._last = key.hex(), chain
        self._unwritten[key] = base, (packed := packed or pack(data))
        self._unwritten_bytes += len(packed) + _ROW_BYTES
        if self._unwritten_bytes > _BATCH_BYTES:
            with self.transaction():
                pass
        return key.hex()

    def get(self, name: str) -> bytes:
        return self._rebuild(name).content

    def _rebuild(self, name: str) -> _Chain:
        key: bytes | None = bytes.fromhex(name)
        pieces: list[bytes] = []
        while key and len(pieces) <= _LONGEST_CHAIN:
            row = self._unwritten.get(key)
            rows = [row] if row else self.query("SELECT base, data FROM objects WHERE id = ?", key)
            if not rows:
                raise StoreError(
                    f"A snapshot is missing from {self.path}, which was removed or replaced since. "
                    "Put the old file back, if you have it."
                )
            key, packed = rows[0]
            pieces.append(packed)
        with suppress(zlib.error, struct.error, TypeError):
            whole, *changes = map(unpack, reversed(pieces))
            content = bytearray(whole)
            for change in changes:
                apply_difference(content, change)
            if _key(data := bytes(content)).hex() == name:
                return _Chain(data, len(changes), sum(len(c) + _ROW_BYTES for c in changes))
        raise StoreError(f"Object {name} in {self.path} is damaged. Restore it from a backup.")

    def pin(self, owner: str, *roots: str, head_of: str | None = None) -> None:
        """With `head_of`, the last root is also what the owner last saw in that folder."""
        with self.transaction() as db:
            db.executemany("INSERT OR IGNORE INTO pins VALUES (?, ?)", [(owner, r) for r in roots])
            if head_of:
                row = owner, os.fsencode(head_of), roots[-1]
                db.execute("INSERT OR REPLACE INTO heads VALUES (?, ?, ?)", row)

    def head(self, owner: str, folder: str) -> str | None:
        sql = "SELECT root FROM heads WHERE owner = ? AND folder = ?"
        return next((str(root) for (root,) in self.query(sql, owner, os.fsencode(folder))), None)

    def shrink(self) -> None:
        with self._translating():
            give_space_back(self._db)

    def release(self, owner: str) -> None:
        with self.transaction() as db:
            db.execute("DELETE FROM pins WHERE owner = ?", (owner,))
            db.execute("DELETE FROM heads WHERE owner = ?", (owner,))


def _key(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:ID_BYTES]

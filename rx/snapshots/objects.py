"""`snapshots.db`: compressed objects under the hash of their content, and who needs which.

- An object is stored no later than any that refers to it, and a root is pinned with its last one.
- Whoever adds objects holds the lock shared, from its first look until its pin. `rx gc` holds it
  alone while it removes some, so nothing that was found present vanishes before it is pinned.
"""

import fcntl
import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rx.core.errors import StoreError
from rx.host.filesystem import is_on_network
from rx.host.locks import FileLock
from rx.host.paths import make_private_dir

VERSION = 1
FILE_NAME = "snapshots.db"
ID_BYTES = 20
APPLICATION_ID = 0x7278736E  # "rxsn"
_BATCH_BYTES = 4 * 2**20  # a transaction this small keeps no other goal waiting
_RAW, _DEFLATED = b"r", b"z"
_SAMPLE_BYTES = 8192
_LAYOUT = f"""
    BEGIN IMMEDIATE;
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE objects (id BLOB PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE pins (owner TEXT, root TEXT, PRIMARY KEY (owner, root)) WITHOUT ROWID;
    CREATE TABLE heads (owner TEXT, folder BLOB, root TEXT NOT NULL, PRIMARY KEY (owner, folder));
    CREATE TABLE stamps (folder BLOB PRIMARY KEY, root TEXT NOT NULL, data BLOB NOT NULL);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class Objects:
    """For one thread at a time."""

    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self._unwritten: dict[bytes, bytes] = {}
        self._unwritten_bytes = 0
        with self._translating():
            locks = make_private_dir(home / "locks")
            if not self.path.exists():
                self.path.touch(0o600)
            self._db = sqlite3.connect(
                self.path, timeout=120, isolation_level=None, check_same_thread=False
            )
            self._prepare(FileLock(locks / ".snapshots-setup"))
        self._lock_path = locks / ".snapshots"

    def _prepare(self, setup: FileLock) -> None:
        version, owner, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and owner != APPLICATION_ID:
            raise StoreError(f"{self.path} holds no snapshots of rx. Move it away.")
        if version > VERSION:
            raise StoreError(f"{self.path} has version {version}, of a newer rx. Upgrade rx.")
        self._db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
        mode = "delete" if is_on_network(self.path.parent) else "wal"
        if version and self.query("PRAGMA journal_mode")[0][0] == mode:
            return
        setup.acquire(wait=True)
        try:
            self._db.executescript(
                f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = {mode}"
            )
            if not self.query("PRAGMA user_version")[0][0]:
                self._db.executescript(_LAYOUT)
        finally:
            setup.release()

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
        with self._translating():
            self._db.execute("BEGIN IMMEDIATE")
            try:
                rows = self._unwritten.items()
                self._db.executemany("INSERT OR IGNORE INTO objects VALUES (?, ?)", rows)
                yield self._db
                self._db.execute("COMMIT")
                self._unwritten, self._unwritten_bytes = {}, 0
            finally:
                if self._db.in_transaction:
                    self._db.execute("ROLLBACK")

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

    def put(self, data: bytes) -> str:
        key = _key(data)
        if key not in self._unwritten and not self.query("SELECT 1 FROM objects WHERE id = ?", key):
            self._unwritten[key] = packed = _pack(data)
            self._unwritten_bytes += len(packed) + 100
            if self._unwritten_bytes > _BATCH_BYTES:
                with self.transaction():
                    pass
        return key.hex()

    def get(self, name: str) -> bytes:
        key = bytes.fromhex(name)
        packed = self._unwritten.get(key)
        if packed is None and (rows := self.query("SELECT data FROM objects WHERE id = ?", key)):
            packed = rows[0][0]
        if packed is None:
            raise StoreError(
                f"A snapshot is missing from {self.path}, which was removed or replaced since. "
                "Put the old file back, if you have it."
            )
        try:
            data = zlib.decompress(packed[1:]) if packed[:1] == _DEFLATED else packed[1:]
        except (zlib.error, TypeError):
            data = b"?"
        if not isinstance(data, bytes) or _key(data) != key:
            raise StoreError(f"Object {name} in {self.path} is damaged. Restore it from a backup.")
        return data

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
        """Give freed space back, in pieces that keep no running goal waiting."""
        with self._translating():
            for _ in range(self.query("PRAGMA freelist_count")[0][0] // 1000 + 1):
                self._db.executescript("PRAGMA incremental_vacuum(1000)")
            self._db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def release(self, owner: str) -> None:
        with self.transaction() as db:
            db.execute("DELETE FROM pins WHERE owner = ?", (owner,))
            db.execute("DELETE FROM heads WHERE owner = ?", (owner,))


def _key(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:ID_BYTES]


def _pack(data: bytes) -> bytes:
    if len(data) > 8 * _SAMPLE_BYTES:  # deflating what is compressed already is slow, and useless
        sample = data[len(data) // 2 :][:_SAMPLE_BYTES]
        if len(zlib.compress(sample, 1)) > 0.97 * _SAMPLE_BYTES:
            return _RAW + data
    deflated = zlib.compress(data, 1)
    return _DEFLATED + deflated if len(deflated) < len(data) else _RAW + data

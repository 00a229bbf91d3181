"""A private SQLite file with a version, which any number of processes read while one writes."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rx.core.errors import StoreError
from rx.host.filesystem import is_on_network
from rx.host.locks import FileLock
from rx.host.paths import make_private_dir

_BUSY_TIMEOUT_S = 120
Migrations = Sequence[Sequence[str]]  # the version is the number that have run


def connect(path: Path, migrations: Migrations) -> sqlite3.Connection:
    if not path.exists():
        make_private_dir(path.parent)
        path.touch(0o600)
    db = sqlite3.connect(
        path, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
    )
    try:
        db.execute("PRAGMA secure_delete = ON")  # what is forgotten leaves the disk
        if _version(db, path, migrations) < len(migrations):
            _migrate(db, path, migrations)
    except BaseException:
        db.close()
        raise
    return db


def _version(db: sqlite3.Connection, path: Path, migrations: Migrations) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations):
        raise StoreError(
            f"{path} has version {version}, written by a newer rx; this one reads up to "
            f"{len(migrations)}. Upgrade rx, or set another RX_HOME."
        )
    return version


def _migrate(db: sqlite3.Connection, path: Path, migrations: Migrations) -> None:
    # A change of journal mode fails, rather than waits, when another process tries it too.
    with FileLock(path.with_suffix(".setup")).held():
        if (version := _version(db, path, migrations)) == len(migrations):
            return
        db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        db.execute(f"PRAGMA journal_mode = {'delete' if is_on_network(path.parent) else 'wal'}")
        with transaction(db):
            for statements in migrations[version:]:
                for statement in statements:
                    db.execute(statement)
            db.execute(f"PRAGMA user_version = {len(migrations)}")


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.execute("COMMIT")
    finally:
        if db.in_transaction:
            db.execute("ROLLBACK")


@contextmanager
def explained(place: Path, if_damaged: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        is_damaged = getattr(error, "sqlite_errorname", "").startswith(_DAMAGE)
        way_on = if_damaged if is_damaged else "Check that it is writable, and the disk not full."
        cause = getattr(error, "strerror", None) or error
        raise StoreError(f"Could not use {place}: {cause}. {way_on}") from error


_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")

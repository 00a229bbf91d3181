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
# In WAL mode EXTRA is the same as FULL. macOS's plain fsync stops at the drive's cache.
DURABLE = ("synchronous = EXTRA", "fullfsync = ON")
_FORGETFUL = ("secure_delete = ON",)  # what is forgotten leaves the disk


def connect(
    path: Path,
    migrations: Migrations,
    *,
    application_id: int = 0,
    pragmas: Sequence[str] = _FORGETFUL,
    setup_lock: Path | None = None,
) -> sqlite3.Connection:
    if not path.exists():
        make_private_dir(path.parent)
        # SQLite would let others read it. Never open it otherwise: closing any descriptor drops
        # the locks that SQLite holds for this process.
        path.touch(0o600)
    db = sqlite3.connect(
        path, timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
    )
    try:
        version = _version(db, path, migrations, application_id)
        for pragma in pragmas:
            db.execute(f"PRAGMA {pragma}")
        mode = "delete" if is_on_network(path.parent) else "wal"
        if version < len(migrations) or db.execute("PRAGMA journal_mode").fetchone()[0] != mode:
            # A change of journal mode fails, rather than waits, when another process tries it too.
            with FileLock(setup_lock or path.with_suffix(".setup")).held():
                db.execute("PRAGMA auto_vacuum = INCREMENTAL")
                db.execute(f"PRAGMA journal_mode = {mode}")
                with transaction(db):
                    _migrate(db, migrations, _version(db, path, migrations, application_id))
    except BaseException:
        db.close()
        raise
    return db


def _version(db: sqlite3.Connection, path: Path, migrations: Migrations, owner: int) -> int:
    version, found_owner, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if owner and tables and found_owner != owner:
        raise StoreError(f"{path} is not an rx store. Move it, or set another RX_HOME.")
    if version > len(migrations):
        raise StoreError(
            f"{path} has version {version}, written by a newer rx; this one reads up to "
            f"{len(migrations)}. Upgrade rx, or set another RX_HOME."
        )
    return int(version)


def _migrate(db: sqlite3.Connection, migrations: Migrations, version: int) -> None:
    for number, statements in enumerate(migrations[version:], version + 1):
        for statement in statements:
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number}")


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

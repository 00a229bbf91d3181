"""The stores, and the folder and the disk that they lie on. None is created or migrated."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from rx.app.doctor.finding import Finding, Status
from rx.host.filesystem import is_on_network
from rx.host.paths import state_dir
from rx.models.progress import human_size
from rx.snapshots import objects
from rx.stores import schema

_FULL_BYTES, _LOW_BYTES = 20_000_000, 1_000_000_000
_BUSY_TIMEOUT_S = 3
_ELSEWHERE = "set another RX_HOME"


class _Kind(NamedTuple):
    application_id: int
    version: int
    counting_goals: str
    if_damaged: str


_EVENTS = _Kind(
    schema.APPLICATION_ID,
    len(schema.MIGRATIONS),
    "SELECT count(*) FROM goals",
    "Restore it from a backup, or move it aside: the logs are in goals/ID/events.jsonl too.",
)
_SNAPSHOTS = _Kind(
    objects.APPLICATION_ID,
    len(objects.MIGRATIONS),
    "SELECT count(DISTINCT owner) FROM pins",
    "Restore it from a backup, or move it aside: the goals so far then can't be undone.",
)


def check_store() -> Iterator[Finding]:
    folder = state_dir()
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not os.path.isdir(nearest):
        yield _finding("fail", f"{nearest} is no folder.", f"Move it, or {_ELSEWHERE}.", folder)
        return
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        fix = f"Make it yours and writable, or {_ELSEWHERE}."
        yield _finding("fail", f"rx may not write in {nearest}.", fix, folder)
    elif not os.path.lexists(folder / "rx.db"):
        yield _finding("ok", f"No goal has run yet. The store will lie in {folder}.", None, folder)
    if os.path.lexists(folder / "rx.db"):
        yield _database(folder / "rx.db", _EVENTS)
        if os.path.lexists(folder / objects.FILE_NAME):
            yield _database(folder / objects.FILE_NAME, _SNAPSHOTS)
        if folder.stat().st_mode & 0o077:
            fix = f"chmod 700 {quote(str(folder))}"
            yield _finding("warn", f"Other users can look into {folder}.", fix, folder)
    free = shutil.disk_usage(nearest).free
    if free < _LOW_BYTES:
        message = f"The disk of {folder} has only {human_size(free)} free."
        fix = f"Make room (`rx gc --older-than 30d` removes old goals), or {_ELSEWHERE}."
        yield _finding("fail" if free < _FULL_BYTES else "warn", message, fix, folder)
    if is_on_network(nearest):
        message = f"{folder} is on a network file system, so rx uses a slower journal."
        yield _finding("warn", message, "Point RX_HOME at a local disk.", folder)
    elif free >= _LOW_BYTES:
        yield _finding("ok", f"Its disk is local, with {human_size(free)} free.", None, folder)


def _database(path: Path, kind: _Kind) -> Finding:
    if not os.path.isfile(path):
        return _finding("fail", f"{path} is no file.", f"Move it, or {_ELSEWHERE}.", path)
    if not os.access(path, os.R_OK | os.W_OK):
        fix = f"Make it yours, with `chmod 600`, or {_ELSEWHERE}."
        return _finding("fail", f"rx may not write to {path}.", fix, path)
    try:
        # Not mode=ro, which would leave the write-ahead log's files behind.
        uri = f"{path.as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_S, uri=True)) as db:
            db.execute("PRAGMA query_only = ON")
            return _contents(db, path, kind)
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_BUSY"):
            return _finding("fail", f"Another program keeps {path} locked.", "Close it.", path)
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return _finding("fail", f"{path} is damaged ({error}).", kind.if_damaged, path)
        fix = f"Check its disk and its folder's permissions, or {_ELSEWHERE}."
        return _finding("fail", f"{path} cannot be read ({error}).", fix, path)


def _contents(db: sqlite3.Connection, path: Path, kind: _Kind) -> Finding:
    def ask(sql: str) -> int:
        return int(db.execute(sql).fetchone()[0])

    version, newest = ask("PRAGMA user_version"), kind.version
    tables = ask("SELECT count(*) FROM sqlite_master")
    if tables and ask("PRAGMA application_id") != kind.application_id:
        return _finding("fail", f"{path} is not an rx store.", f"Move it, or {_ELSEWHERE}.", path)
    if version > newest:
        message = f"{path} has version {version}, and this rx reads up to {newest}."
        return _finding("fail", message, f"Upgrade rx, or {_ELSEWHERE}.", path)
    (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        return _finding(
            "fail", f"{path} is damaged ({verdict.splitlines()[-1]}).", kind.if_damaged, path
        )
    goals = ask(kind.counting_goals) if tables else 0
    size = human_size(path.stat().st_size)
    message = f"{path} is sound: version {version}, {goals:,} goal{'s' * (goals != 1)}, {size}."
    return _finding("ok", message, None, path)


def _finding(status: Status, message: str, fix: str | None, path: Path) -> Finding:
    return Finding("store", status, message, fix, str(path))

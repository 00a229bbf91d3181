"""`insight.db`: each goal's facts, kept so that a log is read only once.

It holds nothing that the logs lack. One that is damaged or of another version is built anew, and
where none can be written, the logs are read each time.
"""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import fields
from itertools import starmap
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from rx.insight.facts import Facts, ModelUse, ToolUse

FILE_NAME, VERSION = "insight.db", 1
_TABLE = "CREATE TABLE IF NOT EXISTS goals (id TEXT PRIMARY KEY, stamp TEXT, facts, tools)"
_BATCH = 500  # goals a commit, so that an interrupted build is not lost
_BUSY_TIMEOUT_S = 2
_ROW_OF = {kind: attrgetter(*(f.name for f in fields(kind))) for kind in (ModelUse, ToolUse)}


class Head(NamedTuple):
    id: str
    stamp: str  # changes whenever the goal's facts could


class Cache:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME

    def facts(
        self, heads: Sequence[Head], derive: Callable[[str], Facts | None], *, tools: bool
    ) -> list[Facts]:
        """In the order of `heads`. Without `tools`, those may be left out."""
        known, fresh = self._read(heads, tools), list[tuple[Head, Facts]]()
        for head in heads:
            if head.id not in known and (facts := derive(head.id)):
                known[head.id] = facts
                fresh.append((head, facts))
            if len(fresh) == _BATCH:
                self._write(fresh)
                fresh = []
        if fresh:
            self._write(fresh)
        return [known[head.id] for head in heads if head.id in known]

    def forget(self, goal: str) -> None:
        """Even a newer rx's file must not outlive a goal, so that one goes as a whole."""
        try:
            with closing(self._connect()) as db, db:
                db.execute("PRAGMA secure_delete = ON")
                db.execute("DELETE FROM goals WHERE id = ? COLLATE NOCASE", (goal,))
        except (sqlite3.Error, OSError):
            self._discard()

    def _read(self, heads: Sequence[Head], tools: bool) -> dict[str, Facts]:
        if not (heads and self._path.exists()):
            return {}
        columns = "goals.id, goals.stamp, facts, " + ("tools" if tools else "'[]'")
        sql = f"SELECT {columns} FROM json_each(?) CROSS JOIN goals ON goals.id = value"
        stamps = dict(heads)
        try:
            with closing(self._connect()) as db:
                rows = db.execute(sql, (orjson.dumps(list(stamps)).decode(),))
                return {row[0]: _decode(*row[2:]) for row in rows if stamps[row[0]] == row[1]}
        except (sqlite3.Error, OSError, ValueError, TypeError, LookupError) as error:
            if not (isinstance(error, _Newer) or _is_busy(error)):
                self._discard()
            return {}

    def _write(self, fresh: Sequence[tuple[Head, Facts]]) -> None:
        with suppress(sqlite3.Error, OSError), closing(self._connect()) as db, db:
            rows = [(*head, *_encode(facts)) for head, facts in fresh]
            db.executemany("INSERT OR REPLACE INTO goals VALUES (?, ?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        if not self._path.exists():
            self._path.touch(0o600)
        db = sqlite3.connect(self._path, timeout=_BUSY_TIMEOUT_S)
        try:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise _Newer
            if version < VERSION:
                db.executescript(
                    "BEGIN IMMEDIATE; DROP TABLE IF EXISTS goals; "
                    f"{_TABLE}; PRAGMA user_version = {VERSION}; COMMIT"
                )
        except BaseException:
            db.close()
            raise
        return db

    def _discard(self) -> None:
        for suffix in ("", "-journal"):
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()


class _Newer(sqlite3.Error):
    """A newer rx's cache is neither read nor rewritten."""


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _encode(facts: Facts) -> tuple[bytes, bytes]:
    models = list(map(_ROW_OF[ModelUse], facts.models))
    tools = list(map(_ROW_OF[ToolUse], facts.tools))
    return orjson.dumps([*facts[:-2], models]), orjson.dumps(tools)


def _decode(facts: bytes, tools: bytes) -> Facts:
    row: list[Any] = orjson.loads(facts)
    row[-1] = list(starmap(ModelUse, row[-1]))
    row.append(list(starmap(ToolUse, orjson.loads(tools))))
    return Facts._make(row)

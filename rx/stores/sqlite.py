"""The SQLite `StateStore`: the truth about every goal. A commit is on the disk when it returns."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from rx.core.errors import StoreError
from rx.core.events import VERSION, Event, Json, Payload, data_of, payload_of
from rx.core.ports import GoalFilter, GoalSummary, InboxNotEmpty, Letter
from rx.host import database
from rx.host.locks import FileLock
from rx.host.paths import make_private_dir
from rx.host.vacuuming import give_space_back
from rx.stores import schema
from rx.stores.jsonl import refuse_newer
from rx.stores.summary import Progress, busy, takes_a_turn

_PRAGMAS = (*database.DURABLE, "wal_autocheckpoint = 100")  # a file that is reused syncs sooner
_PAGE = 500  # rows a query: an open read would keep the write-ahead log from being recycled
_KEY = "(SELECT key FROM goals WHERE id = ?)"


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path, self._locks = path, path.parent / "locks"
        self._mutex = threading.RLock()
        with self._translating():
            self._db = database.connect(
                path,
                schema.MIGRATIONS,
                application_id=schema.APPLICATION_ID,
                pragmas=_PRAGMAS,
                setup_lock=make_private_dir(self._locks) / ".store",
            )

    def close(self) -> None:
        with self._mutex:
            self._db.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            with self._mutex:
                yield
        except (sqlite3.Error, OSError, orjson.JSONDecodeError) as error:
            raise _explain(self._path, error) from error

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._translating(), database.transaction(self._db):
            yield

    def _query(self, sql: str, *values: object) -> list[Any]:
        with self._translating():
            return self._db.execute(sql, values).fetchall()

    @contextmanager
    def lock(self, goal: str) -> Iterator[None]:
        lock = FileLock(self._locks / goal.lower())
        with self._translating():
            if not lock.acquire():
                raise busy(goal, lock.holder())
        try:
            yield
        finally:
            lock.release()

    def writer(self, goal: str) -> int | None:
        with self._translating():
            return FileLock(self._locks / goal.lower()).holder()

    def append(
        self, events: Sequence[Event], *, taken: Sequence[int] = (), closing: bool = False
    ) -> None:
        goal, db = events[0].goal, self._db
        with self._transaction():
            row = db.execute(
                f"SELECT key, {', '.join(Progress._fields)} FROM goals WHERE id = ?",
                (goal,),
            ).fetchone()
            progress = (Progress(*row[1:]) if row else Progress()).after(events)
            if row:
                key = row[0]
                db.execute(
                    "UPDATE goals SET last_seq = ?, steps = ?, workspace = ?, updated_at = ?, "
                    "reason = ? WHERE key = ?",
                    (*progress, key),
                )
            else:
                insert = "INSERT INTO goals VALUES (NULL, ?, 0, ?, ?, ?, ?, ?)"
                key = db.execute(insert, (goal, *progress)).lastrowid
            if takes_a_turn(events):
                turn = "UPDATE goals SET turn = (SELECT max(turn) + 1 FROM goals) WHERE key = ?"
                db.execute(turn, (key,))
            db.executemany(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(key, e.seq, VERSION, e.run, e.at, e.type, _encode(e.data)) for e in events],
            )
            for letter in taken:
                db.execute("DELETE FROM inbox WHERE id = ?", (letter,))
            if closing and db.execute("SELECT 1 FROM inbox WHERE goal = ?", (key,)).fetchone():
                raise InboxNotEmpty

    def read(self, goal: str, after: int = 0) -> Iterator[Event]:
        while True:
            with self._translating():
                rows = self._query(
                    "SELECT v, run, seq, at, type, data FROM events "
                    f"WHERE goal = {_KEY} AND seq > ? ORDER BY seq LIMIT {_PAGE}",
                    goal,
                    after,
                )
                refuse_newer(max((row[0] for row in rows), default=VERSION), f"Goal {goal}")
                events = [
                    Event(goal, run, seq, at, kind, orjson.loads(data))
                    for _, run, seq, at, kind, data in rows
                ]
            yield from events
            if len(events) < _PAGE:
                return
            after = events[-1].seq

    def goals(self, only: GoalFilter) -> Iterator[GoalSummary]:
        where, values = ["turn < ?"], list[object]()
        if only.prefix:
            where.append("id >= ? AND id < ?")
            values += [only.prefix, only.prefix + "\x7f"]
        if only.workspace is not None:
            where.append("workspace = ?")
            values.append(only.workspace)
        if only.reasons:
            where.append(f"ifnull(reason, '') IN ({', '.join('?' * len(only.reasons))})")
            values += [reason or "" for reason in only.reasons]
        sql = (
            "SELECT turn, id, data, workspace, at, updated_at, steps, reason "
            f"FROM goals CROSS JOIN events ON goal = key AND seq = 1 WHERE {' AND '.join(where)} "
            "ORDER BY turn DESC LIMIT 100"
        )
        before, wanted = 2**62, only.text.casefold()
        while rows := self._query(sql, before, *values):
            before = rows[-1][0]
            with self._translating():
                page = [GoalSummary(r[1], orjson.loads(r[2]).get("text", ""), *r[3:]) for r in rows]
            yield from (goal for goal in page if wanted in goal.text.casefold())

    def heads(self, latest: int | None = None) -> list[tuple[str, int, str]]:
        """Each goal's ID, last `seq` and time of change, in the order of `goals`."""
        sql = "SELECT id, last_seq, updated_at FROM goals ORDER BY turn DESC LIMIT ?"
        return self._query(sql, latest or -1)

    def last_seq(self, goal: str) -> int:
        """0 for a goal that is not there."""
        rows = self._query("SELECT last_seq FROM goals WHERE id = ?", goal)
        return int(rows[0][0]) if rows else 0

    def remove(self, goal: str) -> None:
        with self._transaction():
            for (key,) in self._query("SELECT key FROM goals WHERE id = ?", goal):
                self._db.execute("DELETE FROM goals WHERE key = ?", (key,))
                self._db.execute("DELETE FROM events WHERE goal = ?", (key,))
                self._db.execute("DELETE FROM inbox WHERE goal = ?", (key,))

    def post(self, goal: str, payload: Payload) -> None:
        with self._transaction():
            posted = self._db.execute(
                "INSERT INTO inbox SELECT NULL, key, ?, ? FROM goals WHERE id = ?",
                (payload.type, _encode(data_of(payload)), goal),
            )
            if not posted.rowcount:
                raise StoreError(f"Goal {goal} is not in the store.")

    def inbox(self, goal: str) -> Sequence[Letter]:
        with self._translating():
            rows = self._query(f"SELECT id, type, data FROM inbox WHERE goal = {_KEY}", goal)
            return [Letter(n, payload_of(kind, orjson.loads(data))) for n, kind, data in rows]

    def shrink(self) -> None:
        with self._translating():
            give_space_back(self._db)


def _encode(data: Json) -> str:
    try:
        return orjson.dumps(data).decode()
    except orjson.JSONEncodeError as error:
        raise StoreError(f"An event could not be written as JSON: {error}.") from error


def _explain(path: Path, error: Exception) -> StoreError:
    name = getattr(error, "sqlite_errorname", "")
    if isinstance(error, orjson.JSONDecodeError) or name.startswith(_DAMAGED):
        return StoreError(
            f"The store {path} is damaged ({error}), and was left as it is. Restore it from a "
            "backup, or move it aside: each goal's log is also in goals/ID/events.jsonl."
        )
    cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
    if name.startswith("SQLITE_BUSY"):
        return StoreError(f"Another program keeps {path} locked ({cause}). Close that program.")
    return StoreError(
        f"Could not use the store {path}: {cause}. "
        f"Check that {path.parent} is writable and its disk has space, or set another RX_HOME."
    )


_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")

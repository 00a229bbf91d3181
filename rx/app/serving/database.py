"""`serve.db`: what servers keep beside the log. Losing it loses no goal that has started."""

import threading
from pathlib import Path
from typing import Any

from rx.app.home import QUEUE_FILE
from rx.host import database

_MIGRATIONS = [
    [
        "CREATE TABLE tickets (goal TEXT PRIMARY KEY, folder TEXT NOT NULL, key TEXT, "
        "digest TEXT, pending TEXT, held TEXT, notice TEXT, at TEXT NOT NULL, turn INTEGER)",
        "CREATE INDEX keys ON tickets (key)",
        "CREATE INDEX pending ON tickets (turn) WHERE pending IS NOT NULL",
        "CREATE TABLE turns (id INTEGER PRIMARY KEY, thread TEXT NOT NULL, goal TEXT NOT NULL, "
        "after INTEGER NOT NULL, system TEXT NOT NULL, key TEXT, reply TEXT, call TEXT)",
        "CREATE INDEX threads ON turns (thread)",
    ]
]
_IF_DAMAGED = "Move it aside: only the queue is lost, and every goal's log stays."


class ServeDb:
    def __init__(self, home: Path) -> None:
        self._path, self._mutex = home / QUEUE_FILE, threading.Lock()
        with database.explained(self._path, _IF_DAMAGED):
            self._db = database.connect(self._path, _MIGRATIONS)

    def run(self, sql: str, *values: object) -> list[Any]:
        with self._mutex, database.explained(self._path, _IF_DAMAGED):
            return self._db.execute(sql, values).fetchall()

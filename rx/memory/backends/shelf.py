"""What a built-in index has worked out for each passage, so that it never does so twice."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from rx.core.errors import UsageError
from rx.host import database
from rx.memory.backends import Place

_MIGRATIONS = [
    (
        "CREATE TABLE items (id INTEGER PRIMARY KEY, data BLOB NOT NULL)",
        "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    )
]
_PAGE = 2048


def rebuild_hint(collection: str) -> str:
    return f"Rebuild it: rx memory index --collection {collection} --rebuild"


class Shelf:
    def __init__(self, place: Place) -> None:
        self._place, self._path = place, place.folder / "shelf.db"

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with (
            database.explained(self._path, rebuild_hint(self._place.collection)),
            closing(database.connect(self._path, _MIGRATIONS)) as db,
        ):
            yield db

    def ids(self) -> list[int]:
        with self._open() as db:
            return [number for (number,) in db.execute("SELECT id FROM items")]

    def put(self, items: Mapping[int, bytes]) -> None:
        with self._open() as db, database.transaction(db):
            db.executemany("REPLACE INTO items VALUES (?, ?)", items.items())

    def remove(self, ids: Sequence[int]) -> None:
        with self._open() as db, database.transaction(db):
            db.executemany("DELETE FROM items WHERE id = ?", [(number,) for number in ids])

    def get(self, ids: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        with self._open() as db:
            for number in ids:
                yield from db.execute("SELECT * FROM items WHERE id = ?", (number,)).fetchall()

    def pages(self, first_bytes: int = 2**30) -> Iterator[list[tuple[int, bytes]]]:
        with self._open() as db:
            rows = db.execute("SELECT id, substr(data, 1, ?) FROM items", (first_bytes,))
            while page := rows.fetchmany(_PAGE):
                yield page

    def fact(self, name: str) -> str | None:
        with self._open() as db:
            rows = db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchall()
        return rows[0][0] if rows else None

    def note(self, name: str, value: str) -> None:
        with self._open() as db:
            db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    def require_model(self, name: str, fingerprint: str | None = None) -> None:
        """Vectors of two models can't be compared. The fingerprint is known once one is loaded."""
        before, weights = self.fact("model"), self.fact("fingerprint")
        if before is None:
            if fingerprint:
                self.note("fingerprint", fingerprint)
                self.note("model", name)
        elif before != name or fingerprint not in (None, weights):
            now = f"the config names {name}" if before != name else "its files have changed since"
            raise UsageError(
                f"The collection {self._place.collection} was indexed with the model {before}, and "
                f"{now}. {rebuild_hint(self._place.collection)}"
            )

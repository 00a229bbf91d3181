"""`memory.db`: collections, their sources and passages, and the words that `fts` searches."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

from rx.host import database
from rx.host.vacuuming import give_space_back
from rx.memory.passages import Kind, Passage
from rx.memory.schema import ID_BITS, MIGRATIONS
from rx.memory.terms import terms_of

FILE_NAME = "memory.db"
_MERGED_QUICKLY = 5000  # passages


class Collection(NamedTuple):
    id: int
    kind: Kind
    name: str
    folder: str  # random, so that no index is ever taken for that of another store's collection
    backend: str
    generation: int
    passages: int
    indexed_at: str | None

    @property
    def ids(self) -> tuple[int, int]:
        """The lowest and the highest that a passage of it can have."""
        return self.id << ID_BITS, ((self.id + 1) << ID_BITS) - 1


class Source(NamedTuple):
    id: int
    stamp: str  # if it is the same, the source is not even read
    digest: str
    remark: str


class Stored(NamedTuple):
    passage: Passage
    collection: int
    path: str
    stamp: str


def explained(folder: Path) -> AbstractContextManager[None]:
    if_damaged = "Move its folder away, and index again. The notes go with it."
    return database.explained(folder / FILE_NAME, if_damaged)


def whole_text(heading: str, text: str) -> str:
    return f"{heading}\n{text}" if heading else text


class Store:
    """Methods that change something belong inside `writing`."""

    def __init__(self, folder: Path) -> None:
        self.db: sqlite3.Connection = database.connect(folder / FILE_NAME, MIGRATIONS)

    def close(self) -> None:
        self.db.close()

    def writing(self) -> AbstractContextManager[None]:
        return database.transaction(self.db)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        return self.db.execute(sql, values).fetchall()

    def collections(self, kind: Kind, name: str | None = None) -> list[Collection]:
        rows = self._rows(
            f"SELECT {', '.join(Collection._fields)} FROM collections "
            "WHERE kind = ? AND name = coalesce(?, name) ORDER BY name",
            kind,
            None if name is None else os.fsencode(name),
        )
        return [Collection(*row)._replace(name=os.fsdecode(row[2])) for row in rows]

    def collection(self, kind: Kind, name: str) -> Collection:
        """It is made if it is missing."""
        if not (found := self.collections(kind, name)):
            sql = "INSERT OR IGNORE INTO collections (kind, name) VALUES (?, ?)"
            self._rows(sql, kind, os.fsencode(name))
            found = self.collections(kind, name)
        return found[0]

    def set_backend(self, collection: Collection, backend: str) -> None:
        self._rows("UPDATE collections SET backend = ? WHERE id = ?", backend, collection.id)

    def mark_indexed(self, collection: Collection) -> None:
        now = "strftime('%Y-%m-%dT%H:%M:%SZ')"
        self._rows(f"UPDATE collections SET indexed_at = {now} WHERE id = ?", collection.id)

    def drop_collection(self, collection: Collection) -> None:
        self.remove(collection, [source.id for source in self.sources(collection).values()])
        for table in ("roots", "indexes", "notes"):
            self._rows(f"DELETE FROM {table} WHERE collection = ?", collection.id)
        self._rows("DELETE FROM collections WHERE id = ?", collection.id)

    def roots(self, collection: Collection) -> list[str]:
        rows = self._rows("SELECT path FROM roots WHERE collection = ? ORDER BY 1", collection.id)
        return [os.fsdecode(path) for (path,) in rows]

    def set_roots(self, collection: Collection, roots: Iterable[str]) -> None:
        self._rows("DELETE FROM roots WHERE collection = ?", collection.id)
        rows = {(collection.id, os.fsencode(root)) for root in roots}
        self.db.executemany("INSERT INTO roots VALUES (?, ?)", rows)

    def indexes(self, collection: Collection) -> dict[str, int]:
        sql = "SELECT name, generation FROM indexes WHERE collection = ? ORDER BY name"
        return dict(self._rows(sql, collection.id))

    def mark_index(self, collection: Collection, name: str, generation: int = -1) -> None:
        self._rows("REPLACE INTO indexes VALUES (?, ?, ?)", collection.id, name, generation)

    def start_over(self, collection: Collection) -> None:
        """Each file will be read again, and each index built anew in another folder."""
        self._rows("DELETE FROM indexes WHERE collection = ?", collection.id)
        self._rows("UPDATE sources SET stamp = '', digest = '' WHERE collection = ?", collection.id)
        sql = "UPDATE collections SET folder = lower(hex(randomblob(8))) WHERE id = ?"
        self._rows(sql, collection.id)

    def sources(self, collection: Collection) -> dict[str, Source]:
        sql = "SELECT path, id, stamp, digest, remark FROM sources WHERE collection = ?"
        return {os.fsdecode(row[0]): Source(*row[1:]) for row in self._rows(sql, collection.id)}

    def holds(self, collection: Collection, path: str, *, below: bool = False) -> bool:
        """Whether it has this file, or with `below`, any in this folder."""
        name = os.fsencode(path)
        bounds = (name + b"/", name + b"0") if below else (name, name)
        sql = "SELECT 1 FROM sources WHERE collection = ? AND path BETWEEN ? AND ? LIMIT 1"
        return bool(self._rows(sql, collection.id, *bounds))

    def count_sources(self, collection: Collection) -> int:
        """Those that have passages."""
        sql = "SELECT count(DISTINCT source) FROM passages WHERE id BETWEEN ? AND ?"
        return int(self._rows(sql, *collection.ids)[0][0])

    def put(
        self,
        collection: Collection,
        path: str,
        passages: Sequence[Passage],
        stamp: str = "",
        digest: str = "",
        remark: str = "",
    ) -> None:
        """A passage whose text stays keeps its ID, so no index works on it again."""
        key = collection.id, os.fsencode(path)
        self._rows(
            "INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (collection, path) DO "
            "UPDATE SET stamp = excluded.stamp, digest = excluded.digest, remark = excluded.remark",
            *(*key, stamp, digest, remark),
        )
        ((source,),) = self._rows("SELECT id FROM sources WHERE collection = ? AND path = ?", *key)
        before: dict[tuple[str, str], list[int]] = {}
        sql = "SELECT id, text, heading FROM passages WHERE source = ?"
        for number, text, heading in self._rows(sql, source):
            before.setdefault((text, heading), []).append(number)
        new = []
        for passage in passages:
            if same := before.get(passage[:2]):
                sql = "UPDATE passages SET line = ?, end_line = ?, page = ? WHERE id = ?"
                self._rows(sql, *passage[2:], same.pop())
            else:
                new.append(passage)
        self._delete(collection, [number for numbers in before.values() for number in numbers])
        self._insert(collection, source, _name_terms(collection, path), new)

    def _insert(self, collection: Collection, source: int, name: str, new: list[Passage]) -> None:
        if not new:
            return
        ((last,),) = self._rows("SELECT last_passage FROM collections WHERE id = ?", collection.id)
        numbered = list(enumerate(new, collection.ids[0] + last + 1))
        rows = ((number, source, *passage) for number, passage in numbered)
        self.db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
        words = ((n, name, " ".join(terms_of(whole_text(p.heading, p.text)))) for n, p in numbered)
        self.db.executemany("INSERT INTO words (rowid, name, body) VALUES (?, ?, ?)", words)
        self._count(collection, len(new))

    def _delete(self, collection: Collection, ids: Sequence[int]) -> None:
        if ids:
            rows = [(number,) for number in sorted(ids)]
            self.db.executemany("DELETE FROM passages WHERE id = ?", rows)
            self.db.executemany("DELETE FROM words WHERE rowid = ?", rows)
            self._count(collection, -len(ids))

    def _count(self, collection: Collection, change: int) -> None:
        self._rows(
            "UPDATE collections SET generation = generation + 1, passages = passages + ?, "
            "last_passage = last_passage + ? WHERE id = ?",
            *(change, max(change, 0), collection.id),
        )

    def restamp(self, source: Source, stamp: str) -> None:
        self._rows("UPDATE sources SET stamp = ? WHERE id = ?", stamp, source.id)

    def move(self, collection: Collection, source: Source, path: str, stamp: str) -> None:
        sql = "UPDATE sources SET path = ?, stamp = ? WHERE id = ?"
        self._rows(sql, os.fsencode(path), stamp, source.id)
        rows = [(_name_terms(collection, path), number) for number in self._ids_of(source.id)]
        self.db.executemany("UPDATE words SET name = ? WHERE rowid = ?", rows)

    def remove(self, collection: Collection, sources: Sequence[int]) -> None:
        self._delete(collection, [number for source in sources for number in self._ids_of(source)])
        self.db.executemany("DELETE FROM sources WHERE id = ?", [(each,) for each in sources])

    def _ids_of(self, source: int) -> list[int]:
        return [row[0] for row in self._rows("SELECT id FROM passages WHERE source = ?", source)]

    def ids(self, collection: Collection) -> set[int]:
        sql = "SELECT id FROM passages INDEXED BY passages_by_source WHERE +id BETWEEN ? AND ?"
        return {row[0] for row in self.db.execute(sql, collection.ids)}

    def fetch(self, ids: Iterable[int]) -> dict[int, Stored]:
        """Those that have gone meanwhile are left out."""
        sql = (
            "SELECT text, heading, line, end_line, page, collection, path, stamp FROM passages "
            "JOIN sources ON sources.id = source WHERE passages.id = ?"
        )
        return {
            number: Stored(Passage(*row[:5]), row[5], os.fsdecode(row[6]), row[7])
            for number in ids
            for row in self._rows(sql, number)
        }

    def merge_words(self) -> None:
        """One segment is searched faster, and holds no word of a deleted passage."""
        self._rows("INSERT INTO words (words) VALUES ('optimize')")

    def scrub(self, *, is_hurried: bool = False) -> None:
        """Outside `writing`: take what was removed off the disk.

        In a hurry, a large index keeps the words, which no search finds, until its next merge.
        """
        ((held,),) = self._rows("SELECT total(passages) FROM collections")
        if not is_hurried or held <= _MERGED_QUICKLY:
            self.merge_words()
        give_space_back(self.db)
        self._rows("PRAGMA wal_checkpoint(TRUNCATE)")


def _name_terms(collection: Collection, path: str) -> str:
    stem = os.path.splitext(os.path.basename(path))[0]
    return " ".join(terms_of(stem)) if collection.kind == "document" else ""

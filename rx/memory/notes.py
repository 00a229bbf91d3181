"""What a model has asked to remember, by workspace. Unlike the rest, it can't be made again."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from rx.memory.passages import NOTE_PREFIX
from rx.memory.reading.documents import Cutter
from rx.memory.store import Store


class Note(NamedTuple):
    id: int
    workspace: str
    goal: str
    at: str
    text: str


def list_notes(store: Store, workspace: str | None = None) -> list[Note]:
    rows = store.db.execute(
        "SELECT notes.id, name, goal, at, text FROM notes JOIN collections c ON c.id = collection "
        "WHERE name = coalesce(?, name) ORDER BY notes.id",
        (workspace and os.fsencode(workspace),),
    )
    return [Note(row[0], os.fsdecode(row[1]), *row[2:]) for row in rows.fetchall()]


def save_note(store: Store, cutter: Cutter, workspace: str, goal: str, text: str) -> int:
    """The same text is one note, so a call that is repeated after a crash does no harm."""
    text = cutter.clean(text.strip())
    with store.writing():
        collection = store.collection("note", workspace)
        sql = "SELECT id FROM notes WHERE collection = ? AND text = ?"
        if same := store.db.execute(sql, (collection.id, text)).fetchall():
            return int(same[0][0])
        number = store.db.execute(
            "INSERT INTO notes VALUES (NULL, ?, ?, strftime('%Y-%m-%dT%H:%M:%SZ'), ?)",
            (collection.id, goal, text),
        ).lastrowid
        assert number
        store.put(collection, f"{NOTE_PREFIX}{number}", cutter.text(text))
    return number


def delete_notes(store: Store, notes: Sequence[Note]) -> None:
    with store.writing():
        for note in notes:
            collection = store.collection("note", note.workspace)
            if source := store.sources(collection).get(f"{NOTE_PREFIX}{note.id}"):
                store.remove(collection, [source.id])
            store.db.execute("DELETE FROM notes WHERE id = ?", (note.id,))
    store.scrub()

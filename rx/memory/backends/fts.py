"""`fts`: SQLite's FTS5, with Porter's stemmer and its own BM25. The store keeps it up to date."""

import sqlite3
from collections.abc import Sequence

from rx.memory.passages import Ranking
from rx.memory.schema import ID_BITS
from rx.memory.store import Collection
from rx.memory.terms import query_terms

# FTS5 scores every passage that has any of the words, at some microseconds each.
MOST_SCORED = 5000


def search(
    db: sqlite3.Connection, collections: Sequence[Collection], query: str, k: int
) -> Ranking:
    """Among many passages, only those with the query's rarer words are scored, by all its words."""
    phrases = [f'"{term}"' for term in query_terms(query)]
    if not phrases:
        return []
    ids = ", ".join(str(collection.id) for collection in collections)
    matching = f"FROM words WHERE words MATCH ? AND rowid >> {ID_BITS} IN ({ids})"
    scoring, order = f"SELECT rowid, -bm25(words) AS score {matching}", "ORDER BY score DESC, rowid"
    if len(phrases) > 1 and sum(collection.passages for collection in collections) > MOST_SCORED:
        rare = _rarer(db, phrases)
        if len(rare) < len(phrases):
            # The plus keeps SQLite from starting the whole match again for each row.
            sql = f"{scoring} AND +rowid IN (SELECT rowid {matching}) {order} LIMIT ?"
            found = db.execute(sql, (" OR ".join(phrases), " OR ".join(rare), k)).fetchall()
            if len(found) == k:
                return found
    return db.execute(f"{scoring} {order} LIMIT ?", (" OR ".join(phrases), k)).fetchall()


def _rarer(db: sqlite3.Connection, phrases: Sequence[str]) -> list[str]:
    """As many as fit the budget, the rarest first, and at least one that occurs."""
    sql = "SELECT count(*) FROM words WHERE words MATCH ?"
    counts = sorted((db.execute(sql, (phrase,)).fetchall()[0][0], phrase) for phrase in phrases)
    rare, total = [], 0
    for count, phrase in counts:
        if total and total + count > MOST_SCORED:
            break
        rare.append(phrase)
        total += count
    return rare

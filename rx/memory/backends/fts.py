"""`fts`: SQLite's FTS5, with Porter's stemmer and its own BM25. The store keeps it up to date."""

import sqlite3
from collections.abc import Sequence
from itertools import accumulate

from rx.memory.backends.fusion import by_score
from rx.memory.passages import Ranking
from rx.memory.schema import ID_BITS
from rx.memory.store import Collection
from rx.memory.terms import query_terms

# FTS5 scores every passage that has any of the words, at some microseconds each.
MOST_SCORED = 5000
_NEXT_RAREST = 3


def search(
    db: sqlite3.Connection, collections: Sequence[Collection], query: str, k: int
) -> Ranking:
    """Among many passages, only those with the query's rarer words are scored, by all its words."""
    phrases = [f'"{term}"' for term in query_terms(query)]
    if not phrases:
        return []
    ids = ", ".join(str(collection.id) for collection in collections)
    scores = "SELECT rowid, -bm25(words) AS score FROM words WHERE words MATCH ?"
    scores += f" AND rowid >> {ID_BITS} IN ({ids})"
    top = f"ORDER BY score DESC, rowid LIMIT {k:d}"
    if len(phrases) > 1 and sum(collection.passages for collection in collections) > MOST_SCORED:
        phrases, affordable = _by_rarity(db, phrases)
        rare, common = phrases[: affordable or 1], phrases[affordable or 1 :]
        # A word that stood twice in one match would count twice, so each group stands once.
        if common and affordable:
            both = db.execute(scores, (_all(rare, common),)).fetchall()
            # NOT would read the common words' lists again. Without the plus, each row is a search.
            others = f"AND +rowid NOT IN ({','.join(str(number) for number, _ in both)})"
            alone = db.execute(f"{scores} {others} {top}", (_all(rare),)).fetchall()
            if len(both) + len(alone) >= k:
                return by_score([both, alone])[:k]
        elif common:
            narrow = _all(rare, common[:_NEXT_RAREST], common[_NEXT_RAREST:])
            if len(found := db.execute(f"{scores} {top}", (narrow,)).fetchall()) == k:
                return found
    return db.execute(f"{scores} {top}", (_all(phrases),)).fetchall()


def _all(*groups: Sequence[str]) -> str:
    """Matches a passage that has a word of each group."""
    return " AND ".join(f"({' OR '.join(group)})" for group in groups if group)


def _by_rarity(db: sqlite3.Connection, phrases: Sequence[str]) -> tuple[list[str], int]:
    """Those that occur, the rarest first, and how many of them the budget covers."""
    sql = "SELECT count(*), -max(rowid) FROM (SELECT rowid FROM words WHERE words MATCH ? LIMIT ?)"
    # Counting stops past the budget. The later that is, the rarer the word.
    counts = {p: db.execute(sql, (p, MOST_SCORED + 1)).fetchall()[0] for p in phrases}
    ordered = sorted((p for p in phrases if counts[p][0]), key=counts.__getitem__)
    totals = accumulate(counts[phrase][0] for phrase in ordered)
    return ordered or list(phrases[:1]), sum(total <= MOST_SCORED for total in totals)

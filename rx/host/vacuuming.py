"""Gives a SQLite file's free pages back to the disk."""

import sqlite3


def give_space_back(db: sqlite3.Connection) -> None:
    """In pieces that keep no running goal waiting."""
    for _ in range(db.execute("PRAGMA freelist_count").fetchone()[0] // 1000 + 1):
        db.executescript("PRAGMA incremental_vacuum(1000)")
    db.execute("PRAGMA wal_checkpoint(PASSIVE)")

"""The layout of `rx.db`. Its version is SQLite's `user_version`: the number of migrations run.

A released migration is never edited. To change the layout, add one.
"""

APPLICATION_ID = 0x72786462  # "rxdb"

MIGRATIONS: list[tuple[str, ...]] = [
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        # IDs name folders, and some file systems ignore case.
        """CREATE TABLE goals (
            key INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE COLLATE NOCASE,
            turn INTEGER NOT NULL,
            last_seq INTEGER NOT NULL,
            steps INTEGER NOT NULL,
            workspace TEXT NOT NULL,
            updated_at TEXT NOT NULL,
            reason TEXT
        )""",
        "CREATE INDEX goals_by_turn ON goals (turn)",
        """CREATE TABLE events (
            goal INTEGER NOT NULL,
            seq INTEGER NOT NULL,
            v INTEGER NOT NULL,
            run TEXT NOT NULL,
            at TEXT NOT NULL,
            type TEXT NOT NULL,
            data TEXT NOT NULL,
            PRIMARY KEY (goal, seq)
        )""",
        """CREATE TRIGGER events_never_change BEFORE UPDATE ON events
        BEGIN SELECT RAISE(ABORT, 'events never change'); END""",
        """CREATE TRIGGER events_go_with_their_goal BEFORE DELETE ON events
        WHEN EXISTS (SELECT 1 FROM goals WHERE key = OLD.goal)
        BEGIN SELECT RAISE(ABORT, 'events are removed only with their goal'); END""",
        """CREATE TABLE inbox (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            goal INTEGER NOT NULL,
            type TEXT NOT NULL,
            data TEXT NOT NULL
        )""",
    ),
]

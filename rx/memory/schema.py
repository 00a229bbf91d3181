"""The layout of `memory.db`. A released migration is never edited: to change it, add one."""

ID_BITS = 32  # a passage's ID is its collection's, then a count. None is ever used again

MIGRATIONS = [
    (
        # For goals and notes, the name is the workspace. `generation` counts changes of passages.
        """CREATE TABLE collections (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            kind TEXT NOT NULL,
            name BLOB NOT NULL,
            folder TEXT NOT NULL DEFAULT (lower(hex(randomblob(8)))),
            backend TEXT NOT NULL DEFAULT 'fts',
            generation INTEGER NOT NULL DEFAULT 0,
            passages INTEGER NOT NULL DEFAULT 0,
            last_passage INTEGER NOT NULL DEFAULT 0,
            indexed_at TEXT,
            UNIQUE (kind, name)
        )""",
        "CREATE TABLE roots (collection INTEGER, path BLOB, PRIMARY KEY (collection, path))",
        # Those besides fts, each with the generation that it holds; -1 while it holds none.
        """CREATE TABLE indexes (
            collection INTEGER, name TEXT, generation INTEGER NOT NULL,
            PRIMARY KEY (collection, name)
        )""",
        # A file, a goal or a note. `remark` says why it, or a part of it, has no passages.
        """CREATE TABLE sources (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            collection INTEGER NOT NULL,
            path BLOB NOT NULL,
            stamp TEXT NOT NULL,
            digest TEXT NOT NULL,
            remark TEXT NOT NULL,
            UNIQUE (collection, path)
        )""",
        """CREATE TABLE passages (
            id INTEGER PRIMARY KEY,
            source INTEGER NOT NULL,
            text TEXT NOT NULL,
            heading TEXT NOT NULL,
            line INTEGER NOT NULL,
            end_line INTEGER NOT NULL,
            page INTEGER
        )""",
        "CREATE INDEX passages_by_source ON passages (source)",
        # It keeps its own copy of the terms: another Python's Unicode tables could give others,
        # and a deletion by the wrong terms would damage it.
        "CREATE VIRTUAL TABLE words USING fts5 (name, body, tokenize = 'porter ascii')",
        """CREATE TABLE notes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            collection INTEGER NOT NULL,
            goal TEXT NOT NULL,
            at TEXT NOT NULL,
            text TEXT NOT NULL
        )""",
    ),
]

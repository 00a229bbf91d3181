"""A plugin whose tool reads SQLite databases. Offer it with `--tool query`."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import rx


@rx.tool(tier="read", timeout_s=30)
def query(database: Path, sql: Annotated[str, "One SELECT statement"]) -> list[dict[str, Any]]:
    """Query a SQLite database, and get up to 50 rows. sqlite_master lists its tables."""
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as db:
        db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # or a statement could create another file
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql).fetchmany(50)]

"""A plugin whose gate looks after a database's migrations."""

import re
from pathlib import Path

import rx


@rx.gate
def guard_migrations(call: rx.Call) -> rx.Deny | rx.Ask | None:
    if call.name in ("write_file", "edit_file"):
        path = Path(call.workspace, call.args["path"])
        if path.parent.name == "migrations" and path.exists():
            return rx.Deny("This migration may have run already. Add a new one instead.")
    if call.name == "exec" and re.search(r"\bmigrate\b", call.args["command"]):
        return rx.Ask("This changes the database, which `rx undo` can't take back.")
    return None

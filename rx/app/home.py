"""The folder that holds all goals: finding one, and telling what state it is in."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

from rx.core.errors import GoalBusy, UsageError
from rx.core.events import Json
from rx.core.ports import GoalFilter, GoalSummary
from rx.host.paths import state_dir
from rx.stores.jsonl import Mirror
from rx.stores.sqlite import SqliteStore

GOAL_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
STATES = ("running", "crashed", "waiting", "interrupted", "limit", "model_error", "done", "failed")
QUEUED = "queued"  # no state of a log: the goal waits for its turn in a server's queue
QUEUE_FILE = "serve.db"
_ID_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # no two that look alike
_ID_LENGTH = 7


def looks_generated(text: str) -> bool:
    return len(text) == _ID_LENGTH and set(text) <= set(_ID_ALPHABET)


def new_id(wanted: str | None) -> str:
    if wanted is None:
        return "".join(_ID_ALPHABET[byte % len(_ID_ALPHABET)] for byte in os.urandom(_ID_LENGTH))
    if not GOAL_ID.fullmatch(wanted):
        raise UsageError(
            f"{wanted!r} is not a valid ID. Use up to 100 letters, digits, `-`, `_` and `.`, "
            "starting with a letter or digit."
        )
    return wanted


def ambiguous(prefix: str, ids: Sequence[str], things: str = "goals") -> UsageError:
    names = ", ".join(ids[:5]) + (", ..." if ids[5:] else "")
    return UsageError(f"Several {things} start with {prefix!r}: {names}. Give more of the ID.")


class Home:
    def __init__(self) -> None:
        self.folder = state_dir()
        with suppress(OSError):
            # A folder made for rx is rx's to close. One that holds other things is left alone.
            if set(os.listdir(self.folder)) <= {"config.toml"}:
                self.folder.chmod(self.folder.stat().st_mode & 0o700)
        self.store = SqliteStore(self.folder / "rx.db")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    def goal_folder(self, goal: str) -> Path:
        return self.folder / "goals" / goal

    def mirror(self, goal: str) -> Mirror:
        return Mirror(self.goal_folder(goal) / "events.jsonl")

    def mend_mirror(self, goal: str, say: Callable[[str], None]) -> None:
        """For readers: rebuild a damaged JSONL file, unless a writer is at work."""
        mirror = self.mirror(goal)
        if self.store.writer(goal) is None and not mirror.matches(self.store.read(goal)):
            with suppress(GoalBusy, OSError), self.store.lock(goal):
                if self.get(goal):
                    mirror.rebuild(self.store.read(goal), say)

    def get(self, goal: str) -> GoalSummary | None:
        matches = self.store.goals(GoalFilter(prefix=goal))
        return next((found for found in matches if found.id.lower() == goal.lower()), None)

    def find(self, prefix: str | None, folder: Callable[[], Path]) -> GoalSummary:
        """The goal that a prefix names; without one, the folder's latest."""
        if prefix is None:
            if latest := next(self.store.goals(GoalFilter(workspace=str(folder()))), None):
                return latest
            raise UsageError(f"No goal has run in {folder()}. Give an ID; `rx ls` lists them all.")
        valid = GOAL_ID.fullmatch(prefix)
        if valid and (exact := self.get(prefix)):
            return exact
        matches = list(islice(self.store.goals(GoalFilter(prefix=prefix)), 6)) if valid else []
        if len(matches) == 1:
            return matches[0]
        if not matches:
            raise UsageError(f"No goal's ID starts with {prefix!r}. `rx ls` lists the goals.")
        raise ambiguous(prefix, [goal.id for goal in matches])

    def first_options(self, goal: str) -> Json:
        opening = islice(self.store.read(goal), 3)
        return next((e.data["options"] for e in opening if e.type == "run.configured"), {})

    def state_of(self, goal: GoalSummary) -> str:
        if self.store.writer(goal.id) is not None:
            return "running"
        if goal.reason:
            return goal.reason
        # It may have ended between the listing and the look at its lock.
        return (self.get(goal.id) or goal).reason or "crashed"

    def list(
        self, states: Sequence[str], workspace: str | None, text: str
    ) -> Iterator[tuple[GoalSummary, str]]:
        reasons = [None if state in ("running", "crashed") else state for state in states]
        for goal in self.store.goals(GoalFilter("", workspace, text, reasons)):
            if (state := self.state_of(goal)) in states or not states:
                yield goal, state

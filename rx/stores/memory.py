"""A `StateStore` that lasts as long as its process."""

import itertools
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rx.core.errors import StoreError
from rx.core.events import Event, Payload
from rx.core.ports import GoalFilter, GoalSummary, InboxNotEmpty, Letter
from rx.stores.summary import Progress, busy, takes_a_turn


class MemoryStore:
    def __init__(self) -> None:
        self._events: dict[str, list[Event]] = {}
        self._progress: dict[str, Progress] = {}  # the latest goal last
        self._letters: dict[str, list[Letter]] = {}
        self._letter_ids = itertools.count(1)
        self._locked: set[str] = set()
        self._mutex = threading.Lock()

    @contextmanager
    def lock(self, goal: str) -> Iterator[None]:
        with self._mutex:
            if goal in self._locked:
                raise busy(goal, os.getpid())
            self._locked.add(goal)
        try:
            yield
        finally:
            self._locked.remove(goal)

    def writer(self, goal: str) -> int | None:
        return os.getpid() if goal in self._locked else None

    def append(
        self, events: Sequence[Event], *, taken: Sequence[int] = (), closing: bool = False
    ) -> None:
        goal = events[0].goal
        with self._mutex:
            progress = self._progress.get(goal, Progress()).after(events)
            left = [letter for letter in self._letters.get(goal, ()) if letter.id not in taken]
            if closing and left:
                raise InboxNotEmpty
            if takes_a_turn(events):
                self._progress.pop(goal, None)
            self._progress[goal], self._letters[goal] = progress, left
            self._events.setdefault(goal, []).extend(events)

    def read(self, goal: str, after: int = 0) -> Iterator[Event]:
        return iter(self._events.get(goal, [])[after:])

    def goals(self, only: GoalFilter) -> Iterator[GoalSummary]:
        for goal, progress in reversed(list(self._progress.items())):
            first = self._events[goal][0]
            text = first.data.get("text", "")
            if (
                goal.lower().startswith(only.prefix.lower())
                and only.workspace in (None, progress.workspace)
                and only.text.casefold() in text.casefold()
                and (not only.reasons or progress.reason in only.reasons)
            ):
                _, steps, workspace, updated_at, reason = progress
                yield GoalSummary(goal, text, workspace, first.at, updated_at, steps, reason)

    def remove(self, goal: str) -> None:
        with self._mutex:
            for table in (self._events, self._progress, self._letters):
                table.pop(goal, None)

    def post(self, goal: str, payload: Payload) -> None:
        with self._mutex:
            if goal not in self._letters:
                raise StoreError(f"Goal {goal} is not in the store.")
            self._letters[goal].append(Letter(next(self._letter_ids), payload))

    def inbox(self, goal: str) -> Sequence[Letter]:
        return list(self._letters.get(goal, ()))

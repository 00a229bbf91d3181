"""Keeps the goals that were looked at last folded, so that the next look reads only what is new."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from rx.app.home import Home
from rx.app.record import GoalRecord
from rx.core.ports import GoalSummary
from rx.core.runs import is_step

_KEPT = 32


class Reading:
    def __init__(self) -> None:
        self.record, self.mutex = GoalRecord(), threading.RLock()
        self.replies: list[int] = []  # the `seq` of each step's


class Readings:
    def __init__(self) -> None:
        # By its start too, since a removed goal's ID can be used again.
        self._kept: OrderedDict[tuple[str, str], Reading] = OrderedDict()
        self._mutex = threading.Lock()

    @contextmanager
    def of(self, home: Home, goal: GoalSummary) -> Iterator[Reading]:
        key = goal.id, goal.started_at
        with self._mutex:
            self._kept[key] = reading = self._kept.pop(key, None) or Reading()
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        with reading.mutex:
            try:
                news = reading.record.absorb(home.store.read(goal.id, reading.record.last_seq))
                reading.replies += [event.seq for event in news if is_step(event)]
            except BaseException:
                reading.record, reading.replies = GoalRecord(), []
                raise
            yield reading

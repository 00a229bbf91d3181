"""Watches a goal that another process runs."""

import time
from collections.abc import Iterator

from rx.app.home import Home
from rx.core.events import Event

_POLL_S = 0.05


def follow(home: Home, goal: str, after: int = 0) -> Iterator[Event]:
    """The goal's events as they are stored, until nobody is writing any more."""
    while True:
        # Asked first: what a writer stored before it left is then sure to be read.
        running = home.store.writer(goal) is not None
        for event in home.store.read(goal, after):
            after = event.seq
            yield event
        if not running:
            return
        time.sleep(_POLL_S)


def wait_for_writer(home: Home, goal: str, timeout_s: float | None) -> bool:
    """True once no process is running the goal."""
    deadline = None if timeout_s is None else time.monotonic() + timeout_s
    while home.store.writer(goal) is not None:
        if deadline is not None and time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_S)
    return True

"""Servers' queues, as the user's own commands see them."""

import time

from rx.app.home import Home
from rx.app.serving.database import FILE, ServeDb
from rx.app.serving.naming import goal_named
from rx.app.serving.orders import Tickets
from rx.core.ports import GoalFilter

_POLL_S = 0.1


class Line:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._tickets = Tickets(ServeDb(home.folder)) if (home.folder / FILE).exists() else None

    def queued(self) -> list[str]:
        return self._tickets.queued() if self._tickets else []

    def unstarted(self, prefix: str | None) -> str | None:
        """The queued goal that the prefix names, if it names none in the log."""
        ids = [goal for goal in self.queued() if prefix and goal.startswith(prefix)]
        if not (prefix and ids) or next(self._home.store.goals(GoalFilter(prefix)), None):
            return None
        return goal_named(prefix, lambda _: ids, "the queue")

    def withdraw(self, goal: str) -> bool:
        """False if it was not queued."""
        if not (self._tickets and goal in self.queued()):
            return False
        if self._home.get(goal):
            self._tickets.clear(goal)
        else:
            self._tickets.withdraw(goal)
        return True

    def wait_out(self, goal: str, deadline: float) -> bool:
        """True once the goal is not queued."""
        while goal in self.queued():
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_S)
        return True

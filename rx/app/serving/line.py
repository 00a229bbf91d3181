"""Servers' queues, as the user's own commands see them. One that can't be read counts as empty."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from rx.app.home import QUEUE_FILE, Home
from rx.app.serving.database import ServeDb
from rx.app.serving.listing import with_tickets
from rx.app.serving.naming import goal_named
from rx.app.serving.orders import Ticket, Tickets
from rx.core.errors import StoreError
from rx.core.ports import GoalFilter, GoalSummary

T = TypeVar("T")
_POLL_S = 0.1


class Line:
    def __init__(self, home: Home, say: Callable[[str], None]) -> None:
        self._home, self._say = home, say
        self._tickets: Tickets | None = None
        self._is_usable = (home.folder / QUEUE_FILE).exists()

    def _ask(self, question: Callable[[Tickets], T], otherwise: T) -> T:
        if not self._is_usable:
            return otherwise
        try:
            self._tickets = self._tickets or Tickets(ServeDb(self._home.folder))
            return question(self._tickets)
        except StoreError as error:
            self._is_usable = False
            self._say(f"Going on without the queue of `rx serve`. {error}")
            return otherwise

    def _pending(self) -> list[Ticket]:
        return self._ask(Tickets.pending, [])

    def queued(self) -> list[str]:
        return self._ask(Tickets.queued, [])

    def goals(
        self, states: Sequence[str], workspace: str | None, text: str
    ) -> Iterator[tuple[GoalSummary, str]]:
        """As `Home.list`, with the queued goals."""
        tickets = [ticket for ticket in self._pending() if ticket.is_queued]
        goals = with_tickets(
            self._home, tickets, lambda of: self._home.list(of, workspace, text), states, text
        )
        return (pair for pair in goals if workspace in (None, pair[0].workspace))

    def unstarted(self, prefix: str | None) -> str | None:
        """The goal with only a ticket that the prefix names, if it names none in the log."""
        unlaunched: list[str] = self._ask(Tickets.unlaunched, [])
        ids = [goal for goal in unlaunched if prefix and goal.startswith(prefix)]
        if not (prefix and ids) or next(self._home.store.goals(GoalFilter(prefix)), None):
            return None
        return goal_named(prefix, lambda _: ids, "the queue")

    def dropped(self, goal: str) -> Ticket | None:
        """Its ticket, if it has left the queue without a start."""
        ticket = self._ask(lambda tickets: tickets.get(goal), None)
        return ticket if ticket and ticket.held and not self._home.get(goal) else None

    def withdraw(self, goal: str) -> bool:
        """False if it was not queued."""
        if not (goal in self.queued() and self._tickets):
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

"""Shows a server's goals, queued or logged. Each method blocks, and suits any thread."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, takewhile
from typing import NamedTuple

from rx.app.home import QUEUED, Home
from rx.app.record import GoalRecord
from rx.app.serving.details import UNDER_WAY, Details, Row, details_of, details_of_ticket, row_of
from rx.app.serving.diffs import diff_of
from rx.app.serving.folders import Folders
from rx.app.serving.listing import with_tickets
from rx.app.serving.naming import goal_named
from rx.app.serving.orders import Ticket, Tickets
from rx.app.serving.readings import Readings
from rx.app.serving.refusals import Conflict, NotFound
from rx.app.serving.reports import Diff, Writer, told_of
from rx.core.events import Event
from rx.core.ports import GoalFilter, GoalSummary


class Found(NamedTuple):
    id: str
    folder: str
    ticket: Ticket | None
    logged: GoalSummary | None  # None until its launch
    state: str


class Window:
    def __init__(self, folders: Folders, tickets: Tickets, say: Callable[[str], None]) -> None:
        self.folders, self.tickets, self.writer = folders, tickets, Writer()
        self.rights, self._say, self._readings = folders.first, say, Readings()

    def is_served(self, workspace: str, goal: str) -> bool:
        if self.folders.holding(workspace):
            return True
        if f"/goals/{goal}/" not in workspace:
            return False
        with Home() as home:
            return bool(self.folders.of_goal(home, goal, workspace))

    def goals(
        self, states: Sequence[str], text: str, most: int, offset: int
    ) -> tuple[list[Row], bool]:
        """Those not yet launched, then the latest first; and whether there are more."""
        with Home() as home:
            pending = self.tickets.pending()
            wanted = with_tickets(
                home, pending, lambda of: self._logged(home, of, text), states, text
            )
            rows = list(islice(wanted, offset, offset + most + 1))
        return [row_of(*pair, self.writer) for pair in rows[:most]], len(rows) > most

    def _logged(
        self, home: Home, states: Sequence[str], text: str
    ) -> Iterator[tuple[GoalSummary, str]]:
        reasons = [None if state in ("running", "crashed") else state for state in states]
        for goal in home.store.goals(GoalFilter("", None, text, reasons)):
            if self.is_served(goal.workspace, goal.id):
                yield goal, home.state_of(goal)

    def find(self, prefix: str) -> Found:
        with Home() as home:
            return self._find(home, prefix)

    def _find(self, home: Home, prefix: str) -> Found:
        def starting_with(prefix: str) -> Iterator[str]:
            # Tickets first: one is cleared only once its goal is in the log.
            yield from (goal for goal in self.tickets.unlaunched() if goal.startswith(prefix))
            logged = home.store.goals(GoalFilter(prefix))
            yield from (goal.id for goal in logged if self.is_served(goal.workspace, goal.id))

        goal = goal_named(prefix, starting_with, "the served folders")
        ticket, logged = self.tickets.get(goal), home.get(goal)
        if logged and (folder := self.folders.of_goal(home, goal, logged.workspace)):
            state = home.state_of(logged)
            is_queued = ticket and ticket.is_queued and state != "running"
            return Found(goal, folder, ticket, logged, QUEUED if is_queued else state)
        if not logged and ticket and ticket.pending and ticket.pending.text:
            return Found(goal, ticket.folder, ticket, None, ticket.held or QUEUED)
        raise NotFound(f"Goal {goal} has been removed. List the goals.")

    def report(self, prefix: str, notices: Sequence[str] = ()) -> Details:
        with Home() as home:
            # The state first: the log of a goal that has stopped then holds its result.
            _, _, ticket, logged, state = self._find(home, prefix)
            if not logged:
                assert ticket
                return details_of_ticket(ticket, self.writer)
            with self._readings.of(home, logged) as reading:
                facts = told_of(home, logged, state, reading.record, self._say)
                last_seq = reading.record.last_seq
        if state in UNDER_WAY:
            facts |= {"summary": None, "verified": False}  # of an earlier stop
        elif ticket and ticket.notice and ticket.at >= logged.updated_at:
            notices = [ticket.notice, *notices]
        return details_of(facts, last_seq, notices, self.writer)

    @contextmanager
    def record(self, prefix: str) -> Iterator[GoalRecord]:
        with Home() as home, self._opened(home, self._find(home, prefix)) as record:
            yield record

    @contextmanager
    def _opened(self, home: Home, found: Found) -> Iterator[GoalRecord]:
        if not found.logged:
            raise Conflict(f"Goal {found.id} has not started yet. Wait until it has.")
        with self._readings.of(home, found.logged) as reading:
            yield reading.record

    def steps(self, prefix: str, count: int, until: int | None) -> tuple[int, int, list[Event]]:
        """The first step's number, how many the goal has, and the events, unmasked."""
        with Home() as home:
            if not (logged := self._find(home, prefix).logged):
                return 1, 0, []
            with self._readings.of(home, logged) as reading:
                replies, total = reading.replies, len(reading.replies)
                last = total if until is None else min(until, total)
                first = max(last - count, 0) + 1
                start = replies[first - 1] if first > 1 else 1
                end = replies[last] - 1 if last < total else reading.record.last_seq
            events = home.store.read(logged.id, start - 1)
            return first, total, list(takewhile(lambda event: event.seq <= end, events))

    def diff(self, prefix: str, offset: int) -> Diff:
        with Home() as home:
            if not (found := self._find(home, prefix)).logged:
                return Diff(files=[], changed_count=0, patch="", next_offset=None)
            with self._opened(home, found) as record:
                return diff_of(home, found.id, record, offset, self.writer, self._say)

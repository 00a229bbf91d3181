"""One list of the goals that have a log and those that have only a ticket."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from rx.app.home import QUEUED, Home
from rx.app.serving.orders import Ticket
from rx.core.ports import GoalSummary


def summary_of(ticket: Ticket) -> GoalSummary:
    """Of a goal that is in no log yet."""
    assert ticket.pending
    text, workspace = ticket.pending.text, ticket.pending.workspace or ticket.folder
    return GoalSummary(ticket.goal, text, workspace, ticket.at, ticket.at, 0, ticket.held)


def with_tickets(
    home: Home,
    pending: Sequence[Ticket],
    logged_in: Callable[[Sequence[str]], Iterable[tuple[GoalSummary, str]]],
    states: Sequence[str],
    text: str,
) -> Iterator[tuple[GoalSummary, str]]:
    """Those not yet launched, then the latest first. `logged_in` lists by state."""
    queued = {ticket.goal for ticket in pending if ticket.is_queued}
    unlogged = {
        ticket.goal: (summary_of(ticket), ticket.held or QUEUED)
        for ticket in reversed(pending)
        if ticket.pending and ticket.pending.text and not home.get(ticket.goal)
        if text.casefold() in ticket.pending.text.casefold()
    }
    logged = (
        (goal, QUEUED if goal.id in queued and state != "running" else state)
        for goal, state in logged_in([] if QUEUED in states else states)
        if goal.id not in unlogged
    )
    return (pair for pair in chain(unlogged.values(), logged) if not states or pair[1] in states)

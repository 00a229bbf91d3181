"""The runner looks up only between steps. `rx stop` and the time limit can't wait that long."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress

from rx.advisers.budget import Budget
from rx.app.attendant import Attendant
from rx.app.journals import GoalJournal
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.ports import Letter
from rx.host.repeating import every

_WATCH_S = 0.2


def stale_letters(letters: Sequence[Letter]) -> list[int]:
    """While nobody ran the goal, a stop had nothing to stop, and an answer could be taken back."""
    latest = {a.call: number for number, a in letters if isinstance(a, ev.ApprovalAnswered)}
    passing = (n for n, each in letters if isinstance(each, ev.StopRequested | ev.ApprovalAnswered))
    return [number for number in passing if number not in latest.values()]


def looking_out(
    journal: GoalJournal, stale: Sequence[int], budget: Budget | None, attendant: Attendant
) -> AbstractContextManager[None]:
    def urgent_stop() -> ev.StopRequested | None:
        for number, letter in journal.letters():
            if isinstance(letter, ev.StopRequested) and number not in stale:
                return letter
        return budget.out_of_time() if budget else None

    def look() -> None:
        with suppress(RxError):
            if stop := urgent_stop():
                attendant.interrupt.request(stop)
                if attendant.wake:
                    attendant.wake()

    return every(_WATCH_S, look)

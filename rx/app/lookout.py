"""The runner looks up only between steps. `rx stop` and the time limit can't wait that long."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rx.advisers.budget import Budget
from rx.app.attendant import Attendant
from rx.app.journals import GoalJournal
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.ports import Letter

_WATCH_S = 0.2


def stale_letters(letters: Sequence[Letter]) -> list[int]:
    """While nobody ran the goal, a stop had nothing to stop, and an answer could be taken back."""
    latest = {a.call: number for number, a in letters if isinstance(a, ev.ApprovalAnswered)}
    passing = (n for n, each in letters if isinstance(each, ev.StopRequested | ev.ApprovalAnswered))
    return [number for number in passing if number not in latest.values()]


@contextmanager
def looking_out(
    journal: GoalJournal, stale: Sequence[int], budget: Budget | None, attendant: Attendant
) -> Iterator[None]:
    over = threading.Event()

    def urgent_stop() -> ev.StopRequested | None:
        for number, letter in journal.letters():
            if isinstance(letter, ev.StopRequested) and number not in stale:
                return letter
        return budget.out_of_time() if budget else None

    def watch() -> None:
        while not over.wait(_WATCH_S):
            with suppress(RxError):
                if stop := urgent_stop():
                    attendant.interrupt.request(stop)
                    if attendant.wake:
                        attendant.wake()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        over.set()
        watcher.join()

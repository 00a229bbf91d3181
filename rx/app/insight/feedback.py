"""Adds a verdict to a goal that nobody is running. The kernel never reads one."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from rx.app.home import Home
from rx.app.tally import now
from rx.core.errors import GoalBusy, UsageError
from rx.core.events import MAIN, Event, Json, Other
from rx.core.journal import Journal
from rx.host.masking import Masker
from rx.insight.verdicts import JUDGED, USER


def append_verdict(home: Home, goal: str, last_seq: int, verdict: Json) -> None:
    """The caller holds the goal's lock."""
    with closing(home.mirror(goal)) as mirror:
        journal = Journal(home.store, goal, last_seq=last_seq, now=now, subscribers=[mirror.append])
        journal.append(MAIN, [Other(JUDGED, verdict)])


@contextmanager
def at_rest(home: Home, goal: str, say: Callable[[str], None]) -> Iterator[list[Event]]:
    """The goal's log, which nobody else can add to meanwhile."""
    home.mend_mirror(goal, say)
    with ExitStack() as stack:
        try:
            stack.enter_context(home.store.lock(goal))
        except GoalBusy as error:
            raise GoalBusy(
                f"Goal {goal} is still running. Rate it once `rx wait {goal}` returns, "
                f'or steer it now: rx say {goal} "TEXT"'
            ) from error
        if not (log := list(home.store.read(goal))):
            raise UsageError(f"Goal {goal} has just been removed.")
        yield log


def give_feedback(
    home: Home, goal: str, is_good: bool, note: str, say: Callable[[str], None]
) -> Json:
    verdict = {"by": USER, "score": float(is_good), "note": Masker.for_environment().mask(note)}
    with at_rest(home, goal, say) as log:
        append_verdict(home, goal, log[-1].seq, verdict)
    return verdict

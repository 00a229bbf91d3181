"""What the parts that a driver puts together may use of their goal."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from rx.app.config.layers import Config
from rx.app.record import GoalRecord
from rx.core.events import Event
from rx.core.interrupt import Interrupt
from rx.core.journal import Journal
from rx.core.ports import Subscriber
from rx.host.masking import Masker


class Wiring(NamedTuple):
    text: str  # the goal, in the user's words
    record: GoalRecord  # as it was loaded, but for its tally, clearances, timeline and flow
    read_log: Callable[[], Iterator[Event]]  # what is stored so far
    subscribe: Callable[[Subscriber], None]  # to what is stored from now on
    follow: Callable[[Subscriber], None]  # likewise, but not to other runs than this and its asides
    journal: Journal
    config: Config
    interrupt: Interrupt
    masker: Masker
    say: Callable[[str], None]

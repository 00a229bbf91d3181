"""Whoever started this process's work on a goal, and can watch it, stop it and answer it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from rx.core.events import ApprovalAnswered, CallReviewed, Event
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.ports import DeltaKind


class Observer(Protocol):
    def recall(self, event: Event) -> None:
        """An event from before this process took the goal over."""

    def show(self, event: Event) -> None: ...

    def delta(self, kind: DeltaKind, text: str) -> None: ...

    def say(self, text: str) -> None:
        """A notice that is not part of the log."""


class Question(NamedTuple):
    call: Call
    review: CallReviewed
    workspace: str | None  # None: on another machine


Ask = Callable[[Question, Callable[[], bool]], ApprovalAnswered | None]
"""Puts a question to a person until the second argument says that it is moot. None parks."""


class Attendant(NamedTuple):
    observer: Observer
    interrupt: Interrupt
    wake: Callable[[], None] = lambda: None  # from any thread: break into the wait for a model
    ask: Ask | None = None

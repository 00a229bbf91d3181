"""Whoever started this process's work on a goal, and can watch it, stop it and answer it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from rx.core.events import ApprovalAnswered, CallReviewed, Event
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.ports import DeltaKind

if TYPE_CHECKING:
    from rx.plugins.kinds import Tool

# In place of a tier, in the review of a call to `ask_user`, and of a flow's approval.
QUESTION, APPROVE = "question", "approve"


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

    @property
    def wants_words(self) -> bool:
        """The model asks something, rather than for leave to run a call."""
        return self.review.tier == QUESTION


class Person(Protocol):
    def is_there(self) -> bool: ...

    def ask(self, question: Question, is_moot: Callable[[], bool]) -> ApprovalAnswered | None:
        """Wait for an answer until the question is moot. With none, the goal parks."""


class Attendant(NamedTuple):
    observer: Observer
    interrupt: Interrupt
    # From any thread: break into the wait for a model. None where no signal may be used.
    wake: Callable[[], None] | None = None
    person: Person | None = None
    functions: "Sequence[Tool[..., Any]]" = ()  # tools that a program has handed over

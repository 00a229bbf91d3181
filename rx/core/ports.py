"""Everything that the runner needs from the world."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple, Protocol

from rx.core.events import (
    CallReviewed,
    Event,
    ModelFailed,
    ModelReplied,
    Payload,
    ToolFinished,
)
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.prompt import Request
from rx.core.state import State

DeltaKind = Literal["text", "reasoning", "call", "output"]
OnDelta = Callable[[DeltaKind, str], None]
"""Takes a piece of a reply, or of a command's output, as it comes. Deltas are never logged."""

Subscriber = Callable[[Event], None]
Say = Callable[[str], None]  # tells the user something that is no event


class Letter(NamedTuple):
    """An event that another process has asked a goal's writer to append."""

    id: int
    payload: Payload


class GoalSummary(NamedTuple):
    id: str
    text: str
    workspace: str
    started_at: str
    updated_at: str
    steps: int
    reason: str | None  # why `main` stopped; None while it runs, and after a crash


class GoalFilter(NamedTuple):
    prefix: str = ""
    workspace: str | None = None
    text: str = ""
    reasons: Sequence[str | None] = ()


class InboxNotEmpty(Exception):
    """A goal ends only while its inbox is empty."""


class StateStore(Protocol):
    def lock(self, goal: str) -> AbstractContextManager[None]:
        """Become the goal's one writer, or raise `GoalBusy`. The lock dies with its process."""

    def writer(self, goal: str) -> int | None:
        """The ID of the process that holds the goal's lock."""

    def append(
        self, events: Sequence[Event], *, taken: Sequence[int] = (), closing: bool = False
    ) -> None:
        """Durably append one goal's next events and drop the `taken` letters: all or nothing.

        Raises `StoreError` unless the first `seq` follows the last one stored, and with
        `closing`, `InboxNotEmpty` while any other letter waits.
        """

    def read(self, goal: str, after: int = 0) -> Iterator[Event]: ...

    def goals(self, only: GoalFilter) -> Iterator[GoalSummary]:
        """The matching goals, the most recently active first."""

    def remove(self, goal: str) -> None: ...

    def post(self, goal: str, payload: Payload) -> None: ...

    def inbox(self, goal: str) -> Sequence[Letter]: ...


class Model(Protocol):
    def reply(self, request: Request, on_delta: OnDelta) -> ModelReplied | ModelFailed:
        """Make one request. `Interrupted` may be raised inside it at any point."""


class ToolTransport(Protocol):
    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ToolFinished:
        """Start a call at most once, and wait for its result.

        With `resumed`, an earlier process may have started it: collect it, or answer `unknown`.
        When `interrupt.stop` is set, cancel it; or raise `Interrupted` to leave it running.
        """


class Toolbox(Protocol):
    """One goal's tools, on the machine that has its workspace. A transport carries calls to it."""

    def run(
        self, call: Call, on_output: Callable[[str], None], cancelled: Callable[[], bool]
    ) -> ToolFinished:
        """Carry out a validated call. Any fault becomes its result."""

    def salvage(self, call_id: str) -> str:
        """End what is left of a call whose process died, and return its output so far."""

    def fingerprint(self, globs: Sequence[str]) -> dict[str, str]:
        """A hash of each matching file, against which the check notices changes."""

    def close(self) -> None:
        """End every process that the goal's calls left behind."""


class Gate(Protocol):
    def review(self, call: Call, state: State) -> CallReviewed: ...


class Adviser(Protocol):
    def advise(self, state: State) -> Sequence[Payload]:
        """Events to add before the next request or the stop. A resume asks again."""

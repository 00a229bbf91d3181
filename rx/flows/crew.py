"""What a walk needs from the world."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from rx.core.events import Json
from rx.flows.graph import Stage

T = TypeVar("T")


class Job(NamedTuple):
    """One try of a stage that has a run: any but a loop and parallel branches."""

    run: str
    stage: Stage
    inputs: Json
    text: str = ""  # what a person is asked
    rejection: str = ""  # of the try before
    passed: str | None = None  # a check that has passed, with no change since


class Branch(NamedTuple):
    run: str
    number: int
    is_forked: bool


class Hands(Protocol):
    """They work in one workspace. Whatever they raise pauses the flow."""

    def work(self, job: Job) -> Json:
        """The proposal: `ok`, `said`, and `passed`, the goal's check if that has just passed."""


class BranchHands(Hands, Protocol):
    def measure(self) -> Json:
        """The `files` and `lines` that it has changed, and its `steps` and `tokens`."""


B = TypeVar("B", bound=BranchHands)


class Crew(Hands, Protocol[B]):
    """In the goal's own workspace."""

    def attempts(self, declared: int) -> int: ...

    def fork(self, branch: Branch) -> Json: ...

    def of_branch(self, branch: Branch, forked: Json) -> B:
        """It does nothing until it is given work."""

    def together(self, walks: Sequence[Callable[[], T]]) -> list[T]:
        """In the order given. Only once all have ended does it raise the first one's pause."""

    def merge(self, branches: Sequence[B], /) -> Json:
        """Bring their changes over, all or none. Returns the `conflict`, if there is one."""

    def dismiss(self, branches: Sequence[B], /) -> None: ...

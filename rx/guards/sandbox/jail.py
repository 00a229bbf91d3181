"""What each platform's way of confining commands provides."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from rx.guards.sandbox.policy import Policy
from rx.host.confinement import Child, Launch

T = TypeVar("T")


class Jail(Protocol):
    policy: Policy

    def prepare(self) -> None:
        """Get ready to start commands, or raise `OSError`."""

    def start(self, launch: Launch) -> Child: ...

    def with_files(self, work: Callable[[], T]) -> T: ...

    def is_stale(self) -> bool:
        """Whether the machine has changed so that a new jail is needed."""

    def close(self) -> None:
        """What was started stays confined."""

"""What each platform's way of confining commands provides."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

from rx.guards.sandbox.policy import Policy
from rx.host.confinement import Child, Launch

T = TypeVar("T")


class Offer(NamedTuple):
    name: str | None  # None where commands cannot be kept from files
    no_net: bool
    lack: str  # what a machine needs in order to have it


class Jail(Protocol):
    policy: Policy
    blocks_unix_sockets: bool

    def prepare(self) -> None:
        """Get ready to start commands, or raise `OSError`."""

    def start(self, launch: Launch) -> Child: ...

    def with_files(self, work: Callable[[], T]) -> T: ...

    def is_stale(self) -> bool:
        """Whether the machine has changed so that a new jail is needed."""

    def close(self) -> None:
        """What was started stays confined."""


def enclosed_warning(paths: list[str], why: str) -> str:
    named = ", ".join(paths[:4]) + (f" and {len(paths) - 4} more" if paths[4:] else "")
    return (
        f"Commands can read and change {named}, inside a writable folder ({why}). "
        "Use a narrower workspace or --allow-write, or move RX_HOME."
    )

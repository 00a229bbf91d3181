"""Where the tools meet a sandbox, neither knowing the other."""

import subprocess
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

T = TypeVar("T")
Child = subprocess.Popen[bytes]


class ConfinementFailed(Exception):
    """The sandbox could not be set up, so nothing was run. The message is for the model."""


class Launch(NamedTuple):
    argv: Sequence[str | bytes]
    env: dict[bytes, bytes]
    cwd: str
    output: int  # takes both streams
    keep_open: Sequence[int] = ()

    def start(self) -> Child:
        return subprocess.Popen(
            self.argv,
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
            cwd=self.cwd,
            env=self.env,
            pass_fds=self.keep_open,
            start_new_session=True,
        )


class Confinement(Protocol):
    def start(self, launch: Launch) -> Child:
        """Start a command as a child of this process, or raise `ConfinementFailed`."""

    def refusal(self, path: str, *, write: bool) -> str | None:
        """Why a file tool may not use a resolved path, and which flag would allow it."""

    def with_files(self, work: Callable[[], T]) -> T:
        """Run a file tool, so that a link swapped in after `refusal` still leads nowhere."""

    def explain(self, output: str) -> str | None:
        """What would allow a failed command, if it looks as if the sandbox stopped it."""


class Unconfined:
    def start(self, launch: Launch) -> Child:
        return launch.start()

    def refusal(self, path: str, *, write: bool) -> str | None:
        return None

    def with_files(self, work: Callable[[], T]) -> T:
        return work()

    def explain(self, output: str) -> str | None:
        return None


class Guard(Protocol):
    """One goal's sandbox."""

    def confinement(self, call_id: str) -> Confinement: ...

    def watching(self, work: Callable[[], T]) -> tuple[T, list[str]]:
        """Carry out a call, and name the files that have changed although they should not."""

    def close(self) -> None:
        """The goal's processes have ended: remove what was made for them."""

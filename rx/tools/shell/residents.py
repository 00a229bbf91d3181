"""A process that stays between calls, such as an interpreter or the host of a plugin's tools.

Its last two arguments are descriptors: it reads one line of JSON a call from the first, writes one
to the second when it has finished, and exits once the first is closed. What it prints meanwhile is
the call's output, as a command's would be.
"""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from rx.host.confinement import Child


class Program(NamedTuple):
    """A resident goes on for as long as it is asked for with an equal program."""

    name: str
    argv: Sequence[str]
    env: Mapping[str, str]  # beyond a command's
    rights: object  # stands for the confinement that it was started in

    @property
    def mark(self) -> str:
        """What its processes go by in the roster, in place of a call's ID."""
        return f"resident-{self.name}"


class Resident:
    def __init__(
        self, program: Program, child: Child, output: int, requests: int, replies: int
    ) -> None:
        self.program, self.child, self.output, self.replies = program, child, output, replies
        self._requests = requests

    def send(self, line: bytes) -> None:
        """Never waits: a resident that does not read must still meet its time-out."""
        requests = os.dup(self._requests)

        def write() -> None:
            with suppress(OSError), open(requests, "wb") as pipe:
                pipe.write(line)

        threading.Thread(target=write, name="rx-request", daemon=True).start()

    def close(self) -> None:
        for descriptor in (self._requests, self.replies, self.output):
            os.close(descriptor)


# By scratch folder and name. They outlive a change of options, unlike a toolbox.
RESIDENTS: dict[str, dict[str, Resident]] = {}

"""What the app needs from a goal's transport, beyond running calls."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from rx.core.events import Json
from rx.core.ports import ToolTransport

SPOOL_CHANGED = "the record that its worker kept is gone, or on another machine"


class Survey(NamedTuple):
    """What a goal's settings need to know about its workspace."""

    instructions: list[Json]
    protected: dict[str, str]
    protection: Json  # what the sandbox can do there
    snapshots: bool  # whether it takes them


class Transport(ToolTransport, Protocol):
    def attach(self) -> Json:
        """Reach the worker, and say where it is: the data of a `worker.attached` event."""

    def survey(self, protect: Sequence[str], options: Json) -> Survey: ...

    def configure(self, options: Json) -> None: ...

    def list_tools(self, server: Json, options: Json) -> list[Json]:
        """Those of an MCP server, which is started where the tools run. Else a `UsageError`."""

    def snapshots(self, request: Json) -> Json:
        """Have something done with the snapshots, where they are. Repeating a request is safe."""

    def end_processes(self) -> None:
        """End what the goal's calls left running, and be ready to be configured again."""

    def close(self, *, end_processes: bool, forget: bool = False) -> bool:
        """Let go of the worker. False if it could not be reached to do what was asked."""


class Whereabouts:
    """The spool that the log expects calls in. No call is sent to another before that is logged."""

    def __init__(self, logged: Json, log: Callable[[Json], None]) -> None:
        self.logged, self._log = logged, log

    def holds(self, place: Json) -> bool:
        return bool(place["spool"] == self.logged.get("spool"))

    def move_to(self, place: Json) -> None:
        if not self.holds(place):
            self._log(place)
            self.logged = place

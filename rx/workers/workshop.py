"""The tools of the machine that a worker runs on. The app supplies them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rx.core.events import Json
from rx.core.ports import Toolbox
from rx.host.instructions import find_instructions
from rx.workers.transport import Survey


class Workshop(NamedTuple):
    make_toolbox: Callable[[Path, Path, Json], Toolbox]  # workspace, scratch folder, options
    protection: Callable[[Path, Json], Json]
    snapshots: Callable[[Path, Json], Json]  # scratch folder, request
    # As for a toolbox, then an MCP server and whether to give up. It may raise `UsageError`.
    list_tools: Callable[[Path, Path, Json, Json, Callable[[], bool]], list[Json]]

    def survey(
        self, workspace: Path, scratch: Path, protect: Sequence[str], options: Json
    ) -> Survey:
        workspace = Path(options.get("copy") or workspace)
        protected = (
            self.make_toolbox(workspace, scratch, {}).fingerprint(protect) if protect else {}
        )
        protection = self.protection(workspace, options)
        return Survey(find_instructions(workspace), protected, protection, snapshots=True)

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

    def survey(
        self, workspace: Path, scratch: Path, protect: Sequence[str], options: Json
    ) -> Survey:
        protected = (
            self.make_toolbox(workspace, scratch, {}).fingerprint(protect) if protect else {}
        )
        return Survey(find_instructions(workspace), protected, self.protection(workspace, options))

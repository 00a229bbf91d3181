"""Wires the built-in tools to the sandbox. A worker process imports this, so it stays light."""

from pathlib import Path

from rx.core.events import Json
from rx.core.ports import Toolbox


def make_toolbox(workspace: Path, scratch: Path, options: Json) -> Toolbox:
    from rx.tools.toolbox import WorkspaceTools

    return WorkspaceTools(workspace, scratch, options)

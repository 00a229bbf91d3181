"""Wires the built-in tools to the sandbox. A worker process imports this, so it stays light."""

import os
from pathlib import Path

from rx.core.events import Json
from rx.core.ports import Toolbox
from rx.workers.workshop import Workshop


def make_toolbox(workspace: Path, scratch: Path, options: Json) -> Toolbox:
    from rx.guards.sandbox.sandbox import Sandbox
    from rx.tools.toolbox import WorkspaceTools

    sandbox = Sandbox(os.path.abspath(workspace), os.path.realpath(scratch), options)
    return WorkspaceTools(workspace, scratch, options, sandbox)


def protection(workspace: Path, options: Json) -> Json:
    """This machine's `mechanism`, whether it can enforce `no_net`, and `warnings` for the user."""
    from rx.guards.sandbox.protection import survey

    return survey(os.path.abspath(workspace), options)


WORKSHOP = Workshop(make_toolbox, protection)

"""Wires the built-in tools to the sandbox and to snapshots. A worker imports it: keep it light."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rx.core.events import Json
from rx.core.history import Call
from rx.core.ports import Toolbox
from rx.workers.workshop import Workshop

if TYPE_CHECKING:
    from rx.tools.toolbox import WorkspaceTools


def _sandboxed_tools(folder: str, scratch: Path, options: Json) -> "WorkspaceTools":
    from rx.guards.sandbox.sandbox import Sandbox
    from rx.tools.toolbox import WorkspaceTools

    sandbox = Sandbox(folder, os.path.realpath(scratch), options)
    return WorkspaceTools(Path(folder), scratch, options, sandbox)


def make_toolbox(workspace: Path, scratch: Path, options: Json) -> Toolbox:
    folder = os.path.abspath(options.get("copy") or workspace)
    tools = _sandboxed_tools(folder, scratch, options)
    if not options.get("snapshots"):
        return tools
    from rx.snapshots.tracking import Tracked

    return Tracked(tools, folder, scratch, options["snapshots"], partial(_file_named, folder))


def _file_named(workspace: str, call: Call) -> str | None:
    from rx.tools.files.paths import resolve
    from rx.tools.result import ToolError

    with suppress(ToolError, OSError, ValueError):
        return resolve(workspace, path) if isinstance(path := call.args.get("path"), str) else None
    return None


def snapshots(scratch: Path, request: Json) -> Json:
    from rx.snapshots.service import answer

    return answer(scratch, request)


def protection(workspace: Path, options: Json) -> Json:
    """This machine's `mechanism`, whether it can enforce `no_net`, and `warnings` for the user."""
    from rx.guards.sandbox.protection import survey

    return survey(os.path.abspath(workspace), options)


def list_tools(
    workspace: Path, scratch: Path, options: Json, server: Json, cancelled: Callable[[], bool]
) -> list[Json]:
    folder = os.path.abspath(options.get("copy") or workspace)
    return _sandboxed_tools(folder, scratch, options).list_tools(server, cancelled)


WORKSHOP = Workshop(make_toolbox, protection, snapshots, list_tools)

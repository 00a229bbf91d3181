"""One goal's tools, on the machine that has its workspace.

A worker process imports this, so it loads no library, sets no signal handler and never changes
the current folder. Any thread may call it.
"""

import os
import time
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from rx.core.errors import UsageError
from rx.core.events import Json, ToolFinished
from rx.core.history import Call
from rx.host.confinement import ConfinementFailed, Guard, Unconfined
from rx.host.masking import Masker
from rx.host.paths import make_private_dir
from rx.tools.check import check
from rx.tools.context import Context
from rx.tools.edit_file import edit_file
from rx.tools.exec import exec_command
from rx.tools.files.fingerprint import fingerprint
from rx.tools.files.paths import explain
from rx.tools.files.saving import Saver
from rx.tools.files.seen import SeenFiles
from rx.tools.list_dir import list_dir
from rx.tools.read_file import read_file
from rx.tools.result import Cancelled, Refused, Result, ToolError
from rx.tools.shell.commands import Commands
from rx.tools.write_file import write_file

OUTPUT_LIMIT = 24_000
LET_AN_AGENT_GO_ON = "stage.agent"  # no tool that a model is offered can have this name

Tool = Callable[[Context, Json], Result]


def _call_agent(context: Context, args: Json) -> Result:
    from rx.tools.agents.calling import call_agent

    return call_agent(context, args)


_COMMAND_TOOLS: dict[str, Tool] = {"exec": exec_command, "check": check}
_FILE_TOOLS: dict[str, Tool] = {
    "read_file": read_file,
    "write_file": write_file,
    "edit_file": edit_file,
    "list_dir": list_dir,
}
_TOOLS = _COMMAND_TOOLS | _FILE_TOOLS | {LET_AN_AGENT_GO_ON: _call_agent}


class WorkspaceTools:
    def __init__(
        self, workspace: Path, scratch: Path, options: Json, guard: Guard | None = None
    ) -> None:
        self._workspace = os.path.abspath(workspace)
        self._scratch = os.path.abspath(scratch)
        self._options, self._guard = options, guard
        self._limit = max(500, options.get("output_limit") or OUTPUT_LIMIT)
        make_private_dir(Path(self._scratch))
        hidden, passed = options.get("hide_env") or (), options.get("pass_env") or ()
        self._masker = Masker.for_environment(hidden)
        self._commands = Commands(self._workspace, self._scratch, hidden, passed, self._masker)
        self._seen = SeenFiles(self._scratch, options.get("restores") or 0)
        self._saver = Saver(self._scratch)

    def run(
        self, call: Call, on_output: Callable[[str], None], cancelled: Callable[[], bool]
    ) -> ToolFinished:
        started = time.monotonic()
        context = self._context(call.id, self._about(call.name), on_output, cancelled)
        output, status, details, blocks = self._watched(call, context)
        duration_ms = round((time.monotonic() - started) * 1000)
        details = {k: _loggable(v) if isinstance(v, str) else v for k, v in (details or {}).items()}
        # Output and files were masked before they were cut. This catches names, and the model's
        # own words in an error.
        output = self._masker.mask(_loggable(output))
        return ToolFinished(call.id, status, output, duration_ms, details, list(blocks))

    def list_tools(self, server: Json, cancelled: Callable[[], bool]) -> list[Json]:
        """Those of an MCP server, which then stays for the goal's calls."""
        from rx.tools.mcp.calling import list_tools

        try:
            return list_tools(self._context("listing", {}, lambda text: None, cancelled), server)
        except Cancelled as error:
            raise UsageError("Cancelled.") from error
        except (ToolError, ConfinementFailed, OSError) as error:
            raise UsageError(self._masker.mask(_loggable(str(error)))) from error

    def _context(
        self,
        call_id: str,
        tool: Json,
        on_output: Callable[[str], None],
        cancelled: Callable[[], bool],
    ) -> Context:
        return Context(
            _file_name(call_id),
            on_output,
            cancelled,
            self._workspace,
            self._scratch,
            self._options,
            self._limit,
            self._commands,
            self._seen,
            self._saver,
            self._masker,
            self._guard.confinement(call_id) if self._guard else Unconfined(),
            tool,
        )

    def _about(self, name: str) -> Json:
        setup = self._options.get("tool_setups", {}).get(name)
        return {} if setup is None else {"name": name, **self._options["tools"][name], **setup}

    def _watched(self, call: Call, context: Context) -> Result:
        if self._guard is None:
            return _carry_out(call, context)
        result, changed = self._guard.watching(lambda: _carry_out(call, context))
        if not changed:
            return result
        names = [self._masker.mask(_loggable(path)) for path in changed]
        return result._replace(details={**(result.details or {}), "guarded_files_changed": names})

    def salvage(self, call_id: str) -> str:
        name = _file_name(call_id)
        return _loggable(self._commands.salvage(name, self._limit) + self._saver.recover(name))

    def fingerprint(self, globs: Sequence[str]) -> dict[str, str]:
        return fingerprint(self._workspace, globs)

    def close(self) -> None:
        self._commands.close()
        if self._guard:
            self._guard.close()


def _carry_out(call: Call, context: Context) -> Result:
    try:
        if context.cancelled():
            raise Cancelled
        if call.name not in _TOOLS and not context.tool:
            raise ToolError(f"The tool {call.name} is not available here. Use another.")
        # Checked first, or `write_file` would quietly create it again.
        if not os.path.isdir(context.workspace):
            raise ToolError(
                f"The workspace {context.workspace} is gone. "
                "The user can resume the goal with -C and its new place."
            )
        if call.name in _FILE_TOOLS:
            return context.confinement.with_files(lambda: _TOOLS[call.name](context, call.args))
        return (_TOOLS.get(call.name) or _extra(context.tool))(context, call.args)
    except Cancelled:
        return Result("Cancelled.", "cancelled")
    except Refused as error:
        return Result(str(error), "denied", {"sandbox": context.masker.mask(str(error))})
    except (ToolError, ConfinementFailed) as error:
        return Result(str(error), "error")
    except OSError as error:
        return Result(explain(error, call.args.get("path"), context.workspace), "error")
    except Exception as error:
        return Result(f"{call.name} failed inside rx: {error!r:.300}. Try another way.", "error")


def _extra(tool: Json) -> Tool:
    modules = {"plugin": "plugged", "mcp": "mcp", "built-in": f"optional.{tool['name']}"}
    run: Tool = import_module(f"rx.tools.{modules[tool['type']]}").run
    return run


def _file_name(call_id: str) -> str:
    """Names of runs become part of call IDs, and call IDs name files in scratch."""
    return "".join(
        c if c.isascii() and (c.isalnum() or c in "._-") else f"%{ord(c):x}" for c in call_id
    )


def _loggable(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()

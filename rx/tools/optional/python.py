"""The `python` tool. `interpreter.pysrc` is its other end."""

import os
from functools import cache

from rx.core.events import Json, ToolSpec
from rx.host.environment import user_environment
from rx.tools.context import Context
from rx.tools.exec import refuse_masks
from rx.tools.hosting import ask_resident
from rx.tools.result import Result, ToolError

_GONE = "[The interpreter has ended, and its variables and imports are lost.]"


def fit(spec: ToolSpec, settings: Json) -> ToolSpec:
    """The contract names the default time-out, which the config may have changed."""
    if not settings.get("timeout"):
        return spec
    properties = spec["parameters"]["properties"]
    limit = properties["timeout_s"] | {"description": f"Default {settings['timeout']:g}"}
    parameters = spec["parameters"] | {"properties": properties | {"timeout_s": limit}}
    return {**spec, "parameters": parameters}


def run(context: Context, args: Json) -> Result:
    if not args["code"].strip():
        raise ToolError("`code` is empty. Give Python code to run.")
    refuse_masks(context, args["code"])
    if not _has_python(context.workspace):
        raise ToolError(
            "There is no python3 on the PATH. Work without it, or tell the user to install it."
        )
    # Through a shell, so that it is looked up on the commands' PATH, inside the sandbox.
    argv = ["/bin/sh", "-c", 'exec python3 "$@"', "sh", "-c", _source()]
    timeout_s = args.get("timeout_s") or context.tool["timeout_s"]
    result, is_new, is_gone = ask_resident(
        context, "python", argv, {"code": args["code"]}, timeout_s
    )
    # Only the log knows whether the model counts on an earlier one, so the runner says that.
    details = {**(result.details or {}), "interpreter": {"new": is_new, "gone": is_gone}}
    output = f"{result.output}\n{_GONE}" if is_gone else result.output
    return Result(output, result.status, details)


def _has_python(workspace: str) -> bool:
    folders = os.get_exec_path(user_environment())
    return any(os.access(os.path.join(workspace, f, "python3"), os.X_OK) for f in folders)


@cache
def _source() -> str:
    """A data file, since the executable holds none of rx's `.py` files."""
    with open(os.path.join(os.path.dirname(__file__), "interpreter.pysrc")) as file:
        return file.read()

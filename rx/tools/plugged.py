"""A plugin's tool. Each has a resident process of its own, in the sandbox unless it opted out."""

import os

from rx.core.events import Json
from rx.host.registry import BrokenPlugin
from rx.tools.context import Context
from rx.tools.hosting import run_hosted
from rx.tools.result import Result, ToolError


def run(context: Context, args: Json) -> Result:
    tool = context.tool
    return run_hosted(
        context,
        tool["name"],
        f"{__name__}:call",
        {"name": tool["name"], "origin": tool["origin"], "args": args},
        tool["timeout_s"],
        confined=tool["confined"],
        env={name: os.environ[name] for name in tool["env"] if name in os.environ},
    )


def call(payload: Json) -> Result:
    from rx.plugins.functions import call_function
    from rx.plugins.kinds import Tool
    from rx.plugins.loading import load

    try:
        tool = load(Tool.kind, payload["name"], payload["origin"])
    except BrokenPlugin as error:
        raise ToolError(f"{error} It must also load where the tools run.") from error
    assert isinstance(tool, Tool)
    text, went_well = call_function(tool, payload["args"])
    return Result(text, "ok" if went_well else "error")

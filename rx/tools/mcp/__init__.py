"""The tools of MCP servers.

`calling` runs in the worker, and keeps a resident process for each server. Only that process
imports the `mcp` package, through `client`, `connection`, `listing` and `transports`.
"""

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.result import Result


def run(context: Context, args: Json) -> Result:
    from rx.tools.mcp.calling import call_tool

    return call_tool(context, args)

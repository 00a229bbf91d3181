"""`rx mcp`."""

from typing import Any

import click

from rx.app.options import options_of
from rx.app.serving.rights import Rights
from rx.cli.extras import needing
from rx.cli.goal_options import goal_options
from rx.cli.output.screen import say


@click.command(params=[*goal_options("workspace", "attach", "detach", "json", "quiet")])
@click.option(
    "-C",
    "--workspace",
    metavar="DIR",
    help="Where goals work. The client sees no other folder's. Default: this folder.",
)
@click.option(
    "--client-checks",
    is_flag=True,
    help="Let the client name a goal's check. It runs in the sandbox, but no policy reviews it.",
)
def mcp(client_checks: bool, **flags: Any) -> None:
    """Serve rx to an MCP client, over standard input and output.

    The client can start, inspect, steer and resume goals. The options apply to every goal that it
    starts, and it can't loosen them.

    \b
      rx mcp -C ~/project --check "pytest -q" --max-time 30m
    """
    rights = Rights(options_of(flags), say, checks=client_checks)
    lack = "`rx mcp` needs the package mcp, version 2.4 or later."
    with needing("mcp", ("mcp", "mcp_types", "anyio"), lack):
        from rx.cli.mcp.server import serve
    from rx.app.serving.service import Service

    serve(Service(rights, say))

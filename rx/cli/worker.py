"""`rx worker`."""

import os

import click

from rx.app.options import resolve_folder
from rx.core.errors import UsageError
from rx.host.paths import state_dir


@click.command()
@click.option("-C", "--workspace", metavar="DIR", help="Where to work. Default: this folder.")
def worker(workspace: str | None) -> None:
    """Run the tools of a goal that was started elsewhere, over standard input and output."""
    from rx.workers.relay import relay_stdio

    folder = resolve_folder(workspace)
    if os.isatty(0):
        raise UsageError(
            "`rx worker` talks to rx, not to a terminal. Name it in a goal's --worker, "
            "as in: --worker 'cmd:docker exec -i box rx worker' (with -i, without -t)."
        )
    relay_stdio(state_dir() / "spools", folder)
    os._exit(0)  # a thread may still be blocked on standard input

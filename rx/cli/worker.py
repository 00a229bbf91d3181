"""`rx worker`."""

import os
from pathlib import Path

import click

from rx.app.options import resolve_folder
from rx.app.transports import POOL_SCHEMES
from rx.cli.output.screen import say
from rx.core.errors import StoreError, UsageError
from rx.host.paths import state_dir

_DEFAULT_MAX_GOALS = 8


@click.command()
@click.argument("pool", required=False, metavar="[nats://HOST:PORT/POOL]")
@click.option("-C", "--workspace", metavar="DIR", help="Where to work. Default: this folder.")
@click.option("--clone", metavar="URL", help="Give each goal its own git clone, inside DIR.")
@click.option(
    "--push", is_flag=True, help="Push a clone's changes to a branch when its goal stops."
)
@click.option(
    "--name", metavar="NAME", help="The name in the pool. Default: made up once, and kept."
)
@click.option(
    "--max-goals",
    metavar="N",
    type=click.IntRange(min=1),
    help=f"Take no new goal while N are here. Default: {_DEFAULT_MAX_GOALS}.",
)
def worker(
    pool: str | None,
    workspace: str | None,
    clone: str | None,
    push: bool,
    name: str | None,
    max_goals: int | None,
) -> int:
    """Run the tools of goals that were started elsewhere.

    With a pool's address, serve that pool until stopped. Without one, serve one goal over standard
    input and output, as `--worker ssh://...` and `--worker cmd:...` expect.

    \b
      rx worker nats://broker:4222/builds -C /srv/app
      rx worker nats://broker:4222/builds --clone git@host:team/app.git --push
    """
    folder = resolve_folder(workspace)
    if not folder.is_dir():
        raise UsageError(
            f"The workspace {folder} is no folder. Create it, or name another with -C."
        )
    if push and not clone:
        raise UsageError("--push works with clones. Add --clone URL.")
    if pool is not None:
        return _serve_pool(pool, folder, clone, push, name, max_goals or _DEFAULT_MAX_GOALS)
    if clone or name or max_goals:
        raise UsageError("These options are for a pool. Add its address: nats://HOST:PORT/POOL")
    if os.isatty(0):
        raise UsageError(
            "Name a pool, as in `rx worker nats://HOST:PORT/POOL`, or name `rx worker` in a goal, "
            "as in: --worker 'cmd:docker exec -i box rx worker' (with -i, without -t)."
        )
    from rx.workers.relay import relay_stdio

    relay_stdio(state_dir() / "spools", folder)
    os._exit(0)  # a thread may still be blocked on standard input


def _serve_pool(
    text: str, folder: Path, clone: str | None, push: bool, name: str | None, max_goals: int
) -> int:
    from rx.workers.nats.access import Access, hide_from_children
    from rx.workers.nats.address import NAME, PoolAddress
    from rx.workers.nats.naming import take_name
    from rx.workers.nats.workspaces import Clones, SharedFolder

    if not text.startswith(POOL_SCHEMES):
        raise UsageError("That is no pool's address. Write it as nats://HOST:PORT/POOL.")
    address = PoolAddress.parse(text)
    if address.node or address.wishes:
        raise UsageError("A worker's address ends with its pool. Use --name, -C and --clone.")
    if name is not None and not NAME.fullmatch(name):
        raise UsageError("--name takes up to 64 letters, digits, `-` and `_`.")
    if clone is not None and not clone.strip():
        raise UsageError("--clone is empty. Give it a git URL, or leave it out.")
    access = Access(address)
    hide_from_children()
    workspaces = Clones(folder, clone, push=push) if clone else SharedFolder(folder)
    try:
        name = name or take_name(state_dir() / "nodes", address.pool, f"{folder}\n{clone or ''}")
    except OSError as error:
        raise StoreError(
            f"Could not write to {state_dir()}: {error.strerror}. Set RX_HOME to a writable folder."
        ) from error

    from rx.workers.nats.node import serve_pool
    from rx.workers.nats.visit import Host

    host = Host(address.pool, name, state_dir() / "spools", workspaces, say)
    return 128 + serve_pool(access, host, max_goals)

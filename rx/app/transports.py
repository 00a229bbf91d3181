"""Wires a `--worker` address to a transport, and the built-in tools to a worker."""

import os
from collections.abc import Callable
from pathlib import Path

from rx.app.options import parse_duration
from rx.core.errors import StoreError, UsageError
from rx.core.events import Json
from rx.core.interrupt import Interrupt
from rx.core.ports import Toolbox
from rx.workers.client import Context, WorkerClient
from rx.workers.inline import InlineTransport
from rx.workers.local import LocalTransport
from rx.workers.protocol import Link
from rx.workers.spool import Spool
from rx.workers.transport import Transport, Whereabouts

HERE = ("local", "inline")
_PATIENCE = "2m"


def make_toolbox(workspace: Path, scratch: Path, options: Json) -> Toolbox:
    from rx.tools.toolbox import WorkspaceTools

    return WorkspaceTools(workspace, scratch, options)


def loggable_address(address: str) -> str:
    """Check an address, and return it without any credentials."""
    if address not in HERE:
        _dialler(address)
    if address.startswith("nats://"):
        from rx.workers.nats.address import PoolAddress

        return PoolAddress.parse(address).public
    return address


def _dialler(address: str) -> Callable[[Json], Link]:
    """A function that connects, given where the goal's worker was last found."""
    if address.startswith("nats://"):
        from rx.workers.nats import link
        from rx.workers.nats.address import PoolAddress

        pool = PoolAddress.parse(address)
        return lambda place: link.connect(pool, place.get("node"))
    from rx.workers import stdio

    if address.startswith("ssh://"):
        command = stdio.ssh_command(address)
    elif not address.startswith("cmd:") or not (command := address[4:].strip()):
        raise UsageError(
            f"{address!r} is no worker. Use local, inline, ssh://HOST/DIR, cmd:COMMAND "
            "or nats://HOST:PORT/POOL."
        )
    return lambda place: stdio.connect(command)


def open_transport(
    address: str,
    goal_folder: Path,
    options: Json,
    whereabouts: Whereabouts,
    interrupt: Interrupt,
    say: Callable[[str], None],
) -> Transport:
    """A transport whose worker is already starting. `options` are the run's."""
    patience_s = parse_duration(os.environ.get("RX_WORKER_WAIT") or _PATIENCE)
    context = Context(whereabouts, interrupt, patience_s, say)
    if address not in HERE:
        dial, opening = _dialler(address), {"key": options["worker_key"]}
        client = WorkerClient(lambda: dial(whereabouts.logged), opening, context)
        client.start()
        return client
    spool, workspace = Spool(goal_folder / "spool"), Path(options["workspace"])
    try:
        spool.identify()
        # A worker that still holds the spool is running a call, which only it can deliver.
        inline = address == "inline" and spool.lock.acquire()
    except OSError as error:
        raise StoreError(
            f"Could not write to {spool.folder}: {error.strerror}. "
            "Check that it is writable and its disk has space."
        ) from error
    if inline:
        return InlineTransport(spool, workspace, make_toolbox, whereabouts)
    local = LocalTransport(spool, workspace, make_toolbox, context)
    local.start()
    return local

"""Wires a `--worker` address to a transport, and the built-in tools to a worker."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from rx.app.config.files import read_config
from rx.app.options import HERE, parse_duration
from rx.app.toolbox import WORKSHOP
from rx.core.errors import StoreError, UsageError
from rx.core.events import Json
from rx.core.interrupt import Interrupt
from rx.host.paths import config_file
from rx.plugins.catalogue import Plugins
from rx.workers.client import Context, WorkerClient
from rx.workers.inline import InlineTransport
from rx.workers.local import LocalTransport
from rx.workers.spool import Spool
from rx.workers.transport import Transport, Whereabouts

if TYPE_CHECKING:
    from rx.plugins import kinds

POOL_SCHEMES = ("nats://", "tls://")
_PATIENCE_S, _SILENCE_S = 120, 25


def loggable_address(address: str) -> str:
    """Check an address, and return it without any credentials."""
    if address.startswith(POOL_SCHEMES):
        from rx.workers.nats.address import PoolAddress

        return PoolAddress.parse(address).public
    if address not in HERE:
        _command(address)
    return address


def _command(address: str) -> str:
    if address.startswith("ssh://"):
        from rx.workers.stdio import ssh_command

        return ssh_command(address)
    if address.startswith("cmd:") and (command := address[4:].strip()):
        return command
    scheme, is_url, place = address.partition("://")
    if is_url and scheme in (transports := _users_plugins().registry("transports")):
        return _plugged_command(transports.get(scheme), place)
    shown = f"...@{address.rpartition('@')[2]}" if "@" in address else address
    raise UsageError(
        f"{shown!r} is no worker. Use local, inline, ssh://HOST/DIR, cmd:COMMAND, "
        "nats://HOST:PORT/POOL, or a plugin's NAME://PLACE."
    )


def _users_plugins() -> Plugins:
    """Read here, as `rx undo` and others reach a worker without a goal's config."""
    return Plugins(read_config(config_file()).values.get("plugins", ()), installed=True)


def _plugged_command(transport: "kinds.Transport", place: str) -> str:
    import shlex

    from rx.plugins.loading import described

    try:
        if isinstance(words := transport.function(place), str) or not words:
            raise TypeError("it must return a command as a list of words")
        return shlex.join(map(os.fspath, words))
    except Exception as error:
        raise UsageError(f"The transport {transport.name} failed: {described(error)}.") from error


def _far_client(address: str, goal_folder: Path, options: Json, context: Context) -> WorkerClient:
    opening = {"key": options["worker_key"]}
    if address.startswith(POOL_SCHEMES):
        from rx.workers.nats import link
        from rx.workers.nats.access import Access
        from rx.workers.nats.address import PoolAddress
        from rx.workers.nats.affinity import Affinity

        pool = PoolAddress.parse(address)
        access, affinity = Access(pool), Affinity(pool, context.whereabouts, goal_folder)
        return WorkerClient(lambda: link.connect(access, affinity), opening | pool.wishes, context)
    from rx.workers import stdio

    command = _command(address)
    return WorkerClient(lambda: stdio.connect(command, options.get("workspace")), opening, context)


def _seconds(variable: str, default: float) -> float:
    try:
        return parse_duration(text) if (text := os.environ.get(variable)) else default
    except UsageError as error:
        raise UsageError(f"{variable}: {error}") from error


def open_transport(
    address: str,
    goal_folder: Path,
    options: Json,
    whereabouts: Whereabouts,
    interrupt: Interrupt,
    say: Callable[[str], None],
) -> Transport:
    """A transport whose worker is already starting. `options` are the run's."""
    patience_s = _seconds("RX_WORKER_WAIT", _PATIENCE_S)
    silence_s = max(_seconds("RX_WORKER_SILENCE", _SILENCE_S), 1)
    context = Context(whereabouts, interrupt, patience_s, say, silence_s)
    if address not in HERE:
        client = _far_client(address, goal_folder, options, context)
        client.start()
        return client
    spool, workspace = Spool.of_goal(goal_folder), Path(options["workspace"])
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
        return InlineTransport(spool, workspace, WORKSHOP, whereabouts, interrupt)
    local = LocalTransport(spool, workspace, WORKSHOP, context)
    local.start()
    return local

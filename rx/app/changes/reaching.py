"""Reaches the snapshots of a goal that this process does not run, on whichever machine."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rx.app import toolbox
from rx.app.home import Home
from rx.app.options import HERE
from rx.app.settings import in_the_clear
from rx.app.snapshotting import Snapshots
from rx.app.transports import open_transport
from rx.core.errors import RxError
from rx.core.events import Json
from rx.core.interrupt import Interrupt, Interrupted
from rx.host.masking import Masker
from rx.workers.spool import Spool
from rx.workers.transport import Whereabouts


class WorkerAway(RxError):
    exit_code = 5


@contextmanager
def snapshots_of(
    home: Home,
    goal: str,
    options: Json,
    place: Json,
    say: Callable[[str], None],
    *,
    beside_runner: bool = False,
) -> Iterator[Snapshots]:
    """With `beside_runner`, the caller lacks the goal's lock, and only looks."""
    folder = home.goal_folder(goal)
    if options["worker"] in HERE:
        request = partial(toolbox.snapshots, Spool.of_goal(folder).scratch)
        yield Snapshots.of(request, options, options["workspace"])
        return
    address = in_the_clear("worker", None, options["worker"], Masker.for_environment())
    # A link under the goal's own key would displace its runner's.
    is_guest = beside_runner and home.store.writer(goal) is not None
    guest = {"worker_key": f"guest-{os.urandom(8).hex()}"} if is_guest else {}
    whereabouts = Whereabouts(place, lambda place: None)
    transport = open_transport(address, folder, options | guest, whereabouts, Interrupt(), say)
    try:
        workspace = transport.attach()["workspace"]
        yield Snapshots.of(transport.snapshots, options, place.get("workspace") or workspace)
    except Interrupted as absent:
        raise WorkerAway(f"The goal's snapshots are on its worker. {absent.stop.summary}") from None
    finally:
        transport.close(end_processes=is_guest, forget=is_guest)

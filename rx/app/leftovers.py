"""Ends what a goal that nobody runs has left on its workers."""

from collections.abc import Callable
from pathlib import Path
from zlib import crc32

from rx.app.home import Home
from rx.app.options import HERE
from rx.app.transports import open_transport
from rx.core.errors import RxError
from rx.core.events import Json
from rx.core.interrupt import Interrupt
from rx.workers.spool import Spool
from rx.workers.transport import Whereabouts

BRANCHES = "branches"  # in a goal's folder: one for each branch of a flow that has a worker


def for_branch(options: Json, branch: str) -> Json:
    """The options with which a branch's own worker is reached."""
    return options | {"worker_key": f"{options.get('worker_key')}-{crc32(branch.encode()):08x}"}


def end_leftovers(
    home: Home,
    goal: str,
    options: Json,
    place: Json,
    say: Callable[[str], None],
    *,
    forget: bool = False,
) -> None:
    """With `forget`, a far worker drops the goal's spool too. The caller holds the goal's lock."""
    folder = home.goal_folder(goal)
    branches = {its: for_branch(options, its.name) for its in (folder / BRANCHES).glob("*/")}
    for its_folder, its_options in (branches | {folder: options}).items():
        if not end_worker(its_folder, its_options, place, say, forget=forget):
            say(f"The worker of goal {goal} could not be reached, so nothing was ended there.")


def end_worker(
    folder: Path, options: Json, place: Json, say: Callable[[str], None], *, forget: bool
) -> bool:
    address, ended = options.get("worker", "local"), True
    targets = [address] if address not in HERE and place else []
    if Spool.of_goal(folder).folder.is_dir():
        targets.append("inline")  # which goes through the worker, if one is still there
    for target in targets:
        known = {"workspace": str(folder), **options}
        try:
            whereabouts = Whereabouts(place, lambda place: None)
            transport = open_transport(target, folder, known, whereabouts, Interrupt(), say)
            ended &= transport.close(end_processes=True, forget=forget)
        except RxError as error:
            say(str(error))
            ended = False
    return ended

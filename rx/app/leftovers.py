"""Ends what a goal that nobody runs has left on its worker."""

from collections.abc import Callable

from rx.app.home import Home
from rx.app.options import HERE
from rx.app.transports import open_transport
from rx.core.errors import RxError
from rx.core.events import Json
from rx.core.interrupt import Interrupt
from rx.workers.transport import Whereabouts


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
    address, folder = options.get("worker", "local"), home.goal_folder(goal)
    targets = [address] if address not in HERE and place else []
    if (folder / "spool").is_dir():
        targets.append("inline")  # which goes through the worker, if one is still there
    for target in targets:
        known = {"workspace": str(folder), **options}
        try:
            whereabouts = Whereabouts(place, lambda place: None)
            transport = open_transport(target, folder, known, whereabouts, Interrupt(), say)
            ended = transport.close(end_processes=True, forget=forget)
        except RxError as error:
            say(str(error))
            ended = False
        if not ended:
            say(f"The worker of goal {goal} could not be reached, so nothing was ended there.")

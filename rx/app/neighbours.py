"""Notices that another goal is at work in the same files."""

from collections.abc import Callable
from pathlib import Path

from rx.app.home import Home
from rx.app.record import near_workspace
from rx.core.events import Json
from rx.core.ports import GoalFilter


def warn_of_neighbours(home: Home, goal: str, options: Json, say: Callable[[str], None]) -> None:
    if not (folder := near_workspace(options)) or not _writes_in_place(options):
        return
    for other in home.store.goals(GoalFilter(reasons=[None])):
        ours, theirs = Path(folder), Path(other.workspace)
        overlaps = ours.is_relative_to(theirs) or theirs.is_relative_to(ours)
        is_running = overlaps and other.id != goal and home.store.writer(other.id) is not None
        if is_running and _writes_in_place(home.first_options(other.id)):
            say(
                f"Goal {other.id} is already working in {theirs}. Their changes can mix, and an "
                "undo can't always tell them apart: --isolate gives a goal its own copy."
            )
            return


def _writes_in_place(options: Json) -> bool:
    is_near = bool(near_workspace(options))
    return is_near and not options.get("isolate") and options.get("sandbox") != "read-only"

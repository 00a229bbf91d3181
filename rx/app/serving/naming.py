"""Finds the goal that a client names. One that it may not see makes no prefix ambiguous."""

from collections.abc import Callable, Iterable

from rx.app.home import GOAL_ID, ambiguous
from rx.app.serving.refusals import NotFound


def goal_named(prefix: str, starting_with: Callable[[str], Iterable[str]], where: str) -> str:
    ours = list(dict.fromkeys(starting_with(prefix))) if GOAL_ID.fullmatch(prefix) else []
    ours = [goal for goal in ours if goal.lower() == prefix.lower()] or ours
    if not ours:
        raise NotFound(f"No goal in {where} has the ID {prefix!r:.110}. List the goals.")
    if ours[1:]:
        raise ambiguous(prefix, ours)
    return ours[0]

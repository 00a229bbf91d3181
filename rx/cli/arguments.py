"""Options and arguments that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from rx.app.home import GOAL_ID, Home
from rx.app.options import Reader, resolve_folder, seconds, whole_number
from rx.core.errors import UsageError
from rx.core.ports import GoalFilter, GoalSummary

F = TypeVar("F", bound=Callable[..., Any])
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
last_option = click.option(
    "--last", is_flag=True, help="The latest goal of this folder, as with no ID."
)


def read_with(read: Reader) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """A callback that checks a flag's value."""

    def callback(ctx: click.Context, flag: click.Parameter, value: Any) -> Any:
        try:
            return None if value is None else read(value)
        except ValueError as error:
            raise UsageError(f"{flag.opts[-1]} {error}.") from error

    return callback


as_seconds, as_count = read_with(seconds), read_with(whole_number)
as_step = read_with(lambda step: whole_number(step, 0))
id_argument = click.argument("goal", required=False, metavar="[ID]")


def goal_choice(function: F) -> F:
    """The options with which `find_goal` picks a goal when no ID is given."""
    folder = click.option("-C", "--workspace", metavar="DIR", help="The folder that --last means.")
    return last_option(folder(function))


def find_logged(home: Home, goal: str | None, last: bool, workspace: str | None) -> GoalSummary:
    """For a command that has already looked in the server's queue."""
    if goal is not None and last:
        raise UsageError(f"Give either an ID or --last, not both {goal!r} and --last.")
    return home.find(goal, lambda: resolve_folder(workspace))


def find_goal(home: Home, goal: str | None, last: bool, workspace: str | None) -> GoalSummary:
    try:
        return find_logged(home, goal, last, workspace)
    except UsageError:
        from rx.app.serving.line import Line
        from rx.cli.output.screen import say

        line = Line(home, say)
        if not (named := line.unstarted(goal)):
            raise
        if ticket := line.dropped(named):
            raise UsageError(f"Goal {named} has not run. {ticket.notice}") from None
        raise UsageError(
            f"Goal {named} is in the queue of `rx serve`, and has no log yet. "
            "`rx wait` waits for it, and `rx stop` takes it out."
        ) from None


def find_goal_with_files(
    home: Home, goal: str | None, last: bool, workspace: str | None
) -> GoalSummary:
    """Without an ID, a question about the latest goal's work does not hide that goal."""
    found = find_goal(home, goal, last, workspace)
    latest = () if goal else home.store.goals(GoalFilter(workspace=found.workspace))
    return next(
        (g for g in latest if home.first_options(g.id).get("kind", "goal") == "goal"), found
    )


def id_and_text(words: tuple[str, ...], last: bool) -> tuple[str | None, str | None]:
    """Read `[ID] ["TEXT"]`. A lone word is an ID, unless --last or its spelling rules that out."""
    if len(words) > 2 - last:
        raise UsageError("There are too many arguments. Put the message in quotes.")
    if len(words) == 2:
        return words[0], words[1]
    if words and (last or (words[0] and not GOAL_ID.fullmatch(words[0]))):
        return None, words[0]
    return (words[0] if words else None), None


def require_order(first: int | None, last: int | None) -> None:
    if first is not None and last is not None and first > last:
        raise UsageError(f"--from {first} lies after --to {last}. Swap them.")

"""`rx ls`, `log` and `wait`. None of them changes a goal."""

import math
import sys
import time
from itertools import islice

import click

from rx.app.following import follow, wait_for_writer
from rx.app.home import QUEUE_FILE, QUEUED, STATES, Home
from rx.app.options import resolve_folder
from rx.app.record import GoalRecord
from rx.cli.arguments import (
    as_count,
    as_seconds,
    find_goal,
    find_logged,
    goal_choice,
    id_argument,
    json_option,
)
from rx.cli.output import formats
from rx.cli.output.screen import Style, complain, out, say
from rx.cli.output.transcript import Transcript
from rx.cli.output.views import JsonView, View, view_for
from rx.core.ports import GoalSummary

_ROWS = 20
_STILL_WAITING = 5
_STYLES: dict[str, Style] = {"running": "cyan", "done": "green", "failed": "red", "crashed": "red"}


@click.command()
@click.argument("text", default="")
@click.option(
    "--state",
    "states",
    multiple=True,
    type=click.Choice([QUEUED, *STATES]),
    help="Only goals in this state. Repeatable.",
)
@click.option("-C", "--workspace", metavar="DIR", help="Only the goals of this folder.")
@click.option("-n", "--limit", metavar="N", callback=as_count, help="List at most N. Default: 20.")
@click.option("-a", "--all", "everything", is_flag=True, help="List every goal, as --json does.")
@json_option
def ls(
    text: str,
    states: tuple[str, ...],
    workspace: str | None,
    limit: int | None,
    everything: bool,
    as_json: bool,
) -> None:
    """List the latest 20 goals. With TEXT, only those whose goal contains it."""
    out.on_gone = sys.exit
    folder = str(resolve_folder(workspace)) if workspace else None
    with Home() as home:
        if (home.folder / QUEUE_FILE).exists():
            from rx.app.serving.line import Line

            goals = Line(home, say).goals(states, folder, text)
        else:
            goals = home.list(states, folder, text)
        rows = islice(goals, limit or (None if everything or as_json else _ROWS))
        if as_json:
            for goal, state in rows:
                out.raw(formats.json_line({"id": goal.id, "state": state, **goal._asdict()}))
        elif listed := list(rows):
            _print_table(listed)
            if not limit and next(goals, None):
                say("There are older goals. `rx ls --all` lists them.")
        else:
            filtered = text or states or folder
            say("No goal matches." if filtered else 'No goals yet. Start one with: rx "GOAL"')


def _print_table(goals: list[tuple[GoalSummary, str]]) -> None:
    table = [("ID", "STATE", "STEPS", "UPDATED", "WORKSPACE", "GOAL")]
    for goal, state in goals:
        folder = " ".join(formats.short_path(goal.workspace).split())
        folder = folder if len(folder) <= 30 else "..." + folder[-27:]
        when = formats.age(goal.updated_at)
        table.append((goal.id, state, str(goal.steps), when, folder, goal.text))
    widths = [max(len(row[column]) for row in table) + 2 for column in range(5)]
    room = max(out.width - sum(widths), 20) if out.is_terminal else 100
    for number, row in enumerate(table):
        cells = [*map(str.ljust, row, widths), formats.one_line(row[-1], room)]
        styles: list[Style | None] = [None, _STYLES.get(row[1], "yellow"), None, "dim", "dim", None]
        painted = (out.paint(c, s if number else "dim") for c, s in zip(cells, styles, strict=True))
        out.line("".join(painted))


@click.command()
@id_argument
@goal_choice
@click.option("-f", "--follow", "following", is_flag=True, help="Go on until the goal stops.")
@click.option("--full", is_flag=True, help="Show whole outputs, messages and reasoning.")
@json_option
def log(
    goal: str | None, last: bool, workspace: str | None, following: bool, full: bool, as_json: bool
) -> None:
    """Print a goal's steps. Ctrl-C ends only the watching."""
    out.on_gone = sys.exit
    view: View = JsonView() if as_json else Transcript(full=full, live=following)
    with Home() as home:
        found = find_goal(home, goal, last, workspace)
        home.mend_mirror(found.id, say)
        try:
            for event in follow(home, found.id) if following else home.store.read(found.id):
                view.show(event)
        finally:
            view.close()
        if (now := home.get(found.id)) and home.state_of(now) == "crashed":
            say(f"Goal {found.id} crashed here.")
            view.print_way_on()


@click.command()
@id_argument
@goal_choice
@click.option(
    "--timeout",
    metavar="DURATION",
    callback=as_seconds,
    help="Give up after this long, and exit with 5.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print only the final answer.")
@json_option
def wait(
    goal: str | None,
    last: bool,
    workspace: str | None,
    timeout: float | None,
    quiet: bool,
    as_json: bool,
) -> int:
    """Wait for a goal to stop, print its result, and exit as it did: with 5 if it crashed."""
    from rx.app.serving.line import Line  # not for `rx ls`, which has to be quick

    view = view_for(as_json, quiet)
    with Home() as home:
        line = Line(home, say)
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        named = line.unstarted(goal) or find_logged(home, goal, last, workspace).id
        if not line.wait_out(named, deadline):
            complain(f"Goal {named} is still in the queue of `rx serve`.")
            return _STILL_WAITING
        if ticket := line.dropped(named):
            complain(f"Goal {named} has not run. {ticket.notice}")
            return 1 if ticket.held == "failed" else 130
        found = find_logged(home, named, False, None)
        if not wait_for_writer(home, found.id, deadline - time.monotonic()):
            complain(f"Goal {found.id} is still running. `rx log -f {found.id}` shows its steps.")
            return _STILL_WAITING
        record = GoalRecord()
        for event in record.absorb(home.store.read(found.id)):
            view.recall(event)
    if record.stop is None or record.state.stopped is None:
        complain(f"Goal {found.id} crashed: its process ended before the goal did.")
        view.print_way_on()
        return _STILL_WAITING
    view.show(record.stop)
    return view.conclude(record.state.stopped)

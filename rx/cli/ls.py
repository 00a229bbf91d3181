"""`rx ls`. It has to be quick, so it stands apart from what reads a log."""

import sys
from itertools import islice

import click

from rx.app.home import QUEUE_FILE, QUEUED, STATES, Home
from rx.app.options import resolve_folder
from rx.cli.arguments import as_count, json_option
from rx.cli.output import formats
from rx.cli.output.screen import Style, out, say
from rx.core.ports import GoalSummary

_ROWS = 20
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

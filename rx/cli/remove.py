"""`rx rm` and `rx gc`."""

import click

from rx.app.home import Home
from rx.app.options import seconds
from rx.app.removing import collect_garbage, remove_goal
from rx.cli.arguments import find_goal, goal_choice, json_option, read_with
from rx.cli.output import formats
from rx.cli.output.screen import complain, out, say
from rx.core.errors import GoalBusy


def _age(text: str) -> float:
    if text.strip()[-1:].isdigit() and seconds(text):
        raise ValueError(f"needs a unit, as in {text}d for days")
    return seconds(text)


@click.command()
@click.argument("goals", nargs=-1, metavar="[ID]...")
@goal_choice
def rm(goals: tuple[str, ...], last: bool, workspace: str | None) -> int:
    """Remove goals with their logs and private copies, and end what they left running.

    Your own folders stay as they are. `rx gc` then frees their snapshots.
    """
    code = 0
    with Home() as home:
        # All are looked up first, so that a wrong ID removes nothing.
        found = [find_goal(home, prefix, last, workspace).id for prefix in goals or [None]]
        for goal in dict.fromkeys(found):
            try:
                remove_goal(home, goal, say)
                out.line(f"Removed goal {goal}.")
            except GoalBusy as error:
                complain(str(error))
                code = error.exit_code
        home.store.shrink()
    return code


@click.command()
@click.option(
    "--older-than",
    metavar="DURATION",
    callback=read_with(_age),
    help="Also remove goals that were done or failed this long ago, such as 30d.",
)
@click.option("-n", "--dry-run", is_flag=True, help="Say what would go, and remove nothing.")
@json_option
def gc(older_than: float | None, dry_run: bool, as_json: bool) -> None:
    """Free the space that no goal needs. It is safe while goals run."""
    verb, removed = "Would remove" if dry_run else "Removed", 0
    with Home() as home:
        for removal in collect_garbage(home, older_than, say, dry_run=dry_run):
            removed += 1
            if as_json:
                out.raw(formats.json_line({**removal._asdict(), "dry_run": dry_run}))
            else:
                what = f"{removal.kind} {removal.id}" if removal.id else f"unused {removal.kind}"
                out.line(f"{verb} {what} ({max(removal.bytes / 1000, 1):,.0f} KB).")
    if not (removed or as_json):
        hint = " `rx gc --older-than 30d` removes old goals too." if older_than is None else ""
        out.line(f"Nothing to remove.{hint}")

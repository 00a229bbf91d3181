"""`rx replay`."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click

from rx.app import replaying
from rx.app.home import GOAL_ID, Home
from rx.cli.arguments import (
    as_count,
    as_step,
    find_goal,
    goal_choice,
    json_option,
    require_order,
)
from rx.cli.output import formats
from rx.cli.output.screen import out, say
from rx.cli.output.transcript import Transcript
from rx.cli.output.views import View
from rx.core.errors import UsageError
from rx.core.events import Event
from rx.core.replay import Divergence


@click.command()
@click.argument("source", required=False, metavar="[ID|FILE]")
@goal_choice
@click.option("--from", "first", metavar="STEP", callback=as_step, help="Print from this step on.")
@click.option("--to", metavar="STEP", callback=as_step, help="Stop after this step.")
@click.option("--request", metavar="STEP", callback=as_count, help="Print what the model was sent.")
@click.option("-q", "--quiet", is_flag=True, help="Print only the verdict.")
@json_option
def replay(
    source: str | None,
    last: bool,
    workspace: str | None,
    first: int | None,
    to: int | None,
    request: int | None,
    quiet: bool,
    as_json: bool,
) -> None:
    """Derive every decision of a goal again, with no model, tool, network or workspace.

    Exits with 1, naming its seq, at the first event that does not follow from those before it.
    """
    if request is not None and (to, first) != (None, None):
        raise UsageError("--request prints one request; --from and --to replay steps. Choose one.")
    require_order(first, to)
    view = View() if quiet or as_json else Transcript(live=False)
    with ExitStack() as stack:
        events = _events(stack, source, last, workspace)
        if request:
            out.raw(replaying.request_body(events, request) + b"\n")
            return
        try:
            show = view.recall if quiet or as_json else view.show
            result = replaying.replay(events, first, to, view.recall, show)
        except Divergence as error:
            if as_json:
                out.raw(formats.json_line({"agrees": False, "seq": error.seq, "why": error.why}))
            raise
    ending = result.outcome.reason if result.outcome else "unfinished"
    if as_json:
        facts = {"goal": result.goal, "events": result.events, "steps": result.steps}
        out.raw(formats.json_line({"agrees": True, **facts, "outcome": ending}))
        return
    size = f"{formats.count(result.events, 'event')}, {formats.count(result.steps, 'step')}"
    rest = f"the goal's state is {ending}" if result.whole else f"stopped after step {to}"
    out.line(out.paint("Replay agrees", "green") + out.paint(f": {size}; {rest}."))


def _events(
    stack: ExitStack, source: str | None, last: bool, workspace: str | None
) -> Iterator[Event]:
    if source and not last and _names_a_file(source):
        from rx.stores.log_file import read_log

        path = Path("/dev/stdin" if source == "-" else source)
        return read_log(path / "events.jsonl" if path.is_dir() else path)
    home = stack.enter_context(Home())
    goal = find_goal(home, source, last, workspace).id
    home.mend_mirror(goal, say)
    return home.store.read(goal)


def _names_a_file(source: str) -> bool:
    """A name that could be either means the goal, if there is one with just that ID."""
    if not GOAL_ID.fullmatch(source):
        return True
    if source.endswith(".jsonl") and os.path.isfile(source):
        return True
    with Home() as home:
        return not home.get(source) and (os.path.isfile(source) or source.endswith(".jsonl"))

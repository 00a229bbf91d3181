"""`rx log` and `rx wait`. Neither changes a goal."""

import math
import sys
import time

import click

from rx.app.following import follow, wait_for_writer
from rx.app.home import Home
from rx.app.record import GoalRecord
from rx.app.serving.line import Line
from rx.cli.arguments import (
    as_seconds,
    find_goal,
    find_logged,
    goal_choice,
    id_argument,
    json_option,
)
from rx.cli.output.screen import complain, out, say
from rx.cli.output.transcript import Transcript
from rx.cli.output.views import JsonView, View, view_for

_STILL_WAITING = 5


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

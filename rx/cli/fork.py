"""`rx fork`."""

from typing import Any

import click

from rx.app.changes.forking import fork_goal
from rx.app.home import Home, new_id
from rx.app.inputs import read_messages
from rx.app.options import OPTIONS, options_of
from rx.cli.arguments import as_step, find_goal, id_and_text, json_option, last_option
from rx.cli.goal_options import goal_options
from rx.cli.output import formats
from rx.cli.output.screen import complain, out
from rx.cli.output.views import View
from rx.cli.signals import attend
from rx.core.interrupt import Interrupted

_OWN = ("model", "base_url", "tool_mode", "context_window", "effort", "attach")


@click.command(params=[*goal_options(*OPTIONS.keys() - _OWN)])
@click.argument("words", nargs=-1, metavar='[ID] ["MESSAGE"|-]')
@last_option
@click.option("--at", metavar="STEP", callback=as_step, help="After this step. Default: the last.")
@click.option("--id", "wanted_id", metavar="NEW", help="The new goal's ID.")
@click.option(
    "-C", "--workspace", metavar="DIR", help="A new or empty folder. Default: a private one."
)
@json_option
def fork(
    words: tuple[str, ...],
    last: bool,
    at: int | None,
    wanted_id: str | None,
    as_json: bool,
    **flags: Any,
) -> int:
    """Make a new goal with another's history and files as of a step. `rx resume NEW` runs it.

    \b
      rx fork k3f --at 4 "use a queue instead" -m ollama:qwen3
    """
    options, goal = options_of(flags), new_id(wanted_id)
    prefix, text = id_and_text(words, last)
    messages = read_messages(text, options.attach)
    try:
        with Home() as home:
            parent = find_goal(home, prefix, last, None).id
            made = fork_goal(home, parent, goal, at, messages, options, attend(View()))
    except Interrupted as interrupted:
        complain(f"{interrupted.stop.summary} No fork was made.")
        return 130
    if as_json:
        out.raw(formats.json_line(made._asdict()))
        return 0
    out.line(out.paint(f"goal {made.id}", "bold") + f": goal {parent} after step {made.step}")
    out.line(out.paint(f"Its files are in {made.workspace}"))
    way_on = f"{formats.rx_name()} resume {made.id}"
    out.line(
        f'It had finished. Go on with: {way_on} "MESSAGE"'
        if made.finished
        else f"Run it with: {way_on}"
    )
    return 0

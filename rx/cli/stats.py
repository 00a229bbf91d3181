"""`rx stats`."""

import gc
import sys
from typing import Any

import click

from rx.app.config.layers import Config, load_config
from rx.app.home import Home
from rx.app.insight.archive import all_facts, passed_through, priced_by, with_states
from rx.app.options import resolve_folder
from rx.cli.arguments import json_option
from rx.cli.output import stats as output
from rx.cli.output.screen import out, say
from rx.cli.selecting import filters, selection_of
from rx.core.errors import UsageError
from rx.insight.selection import Selection
from rx.insight.statistics import GROUPINGS, rows_by, total_of


@click.command(params=filters())
@click.option("--by", type=click.Choice(GROUPINGS), help="What a row is. Default: model.")
@click.option("--routing", is_flag=True, help="Show what learned routing believes.")
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def stats(by: str | None, routing: bool, as_json: bool, as_csv: bool, **flags: Any) -> None:
    """Sum up success, latency, tokens, cost and energy, over every goal and call passed through.

    \b
      rx stats --kind debug
      rx stats --by day --since 7d
      rx stats --routing
    """
    out.on_gone = sys.exit
    if as_json and as_csv:
        raise UsageError("--json and --csv are two forms of the same rows. Choose one.")
    selection, form = selection_of(flags), "json" if as_json else "csv" if as_csv else None
    config = load_config(resolve_folder(None), say, warns=False)
    gc.disable()  # it would walk the growing heap of facts again and again, to find no cycle
    if routing:
        if by or selection._replace(kinds=(), models=()) != Selection(flows=(), outcomes=()):
            raise UsageError(
                "Routing learns from all goals, so --routing takes only --kind and -m."
            )
        return _routing(selection, config, form)
    by, priced = by or "model", priced_by(config.prices)
    with Home() as home:
        every = with_states(home, all_facts(home, say, tools=by == "tool"))
        every += [] if by == "tool" else passed_through(home, say, selection)
    goals = list(selection.narrowed(every))
    rows = rows_by(by, goals, priced)
    if form:
        output.print_data(form, [by, *total_of((), priced, of_tools=by == "tool")], rows)
    elif rows:
        output.print_statistics(by, rows, total_of(goals, priced, of_tools=by == "tool"))
    elif goals:
        say(f"No {'tool' if by == 'tool' else 'model'} was called in these goals.")
    else:
        say("No goal matches." if every else 'No goals yet. Start one with: rx "GOAL"')
    return None


def _routing(selection: Selection, config: Config, form: str | None) -> None:
    from rx.app.insight.beliefs import beliefs, columns_of
    from rx.app.insight.learning import LATEST, rewards_of, temper_of

    rewards = rewards_of(config)
    with Home() as home:
        goals = all_facts(home, say, latest=LATEST)
    rows = [
        row
        for row in beliefs(goals, rewards, config)
        if row["kind"] in (selection.kinds or [row["kind"]])
        if selection.names(row["model"], *row["model"].split(":", 1))
    ]
    if form:
        output.print_data(form, columns_of(rewards), rows)
    elif rows:
        output.print_beliefs(rows, rewards.weights, temper_of(config).explore)
    else:
        say(
            "Nothing is learnt yet, so the rules choose. "
            "A goal teaches routing through its --check, or through `rx feedback`."
        )

"""`rx flow`."""

from typing import Any

import click

from rx.app.config.layers import Config, load_config
from rx.app.options import resolve_folder
from rx.app.staging.catalogue import find_flow, flow_registry
from rx.app.staging.vetting import missing_here
from rx.cli.arguments import json_option
from rx.cli.goal_options import goal_options
from rx.cli.output import formats
from rx.cli.output.screen import out, say
from rx.cli.output.tables import print_json, print_table
from rx.cli.run import id_option, start
from rx.core.errors import UsageError
from rx.flows.mermaid import mermaid_of
from rx.host.registry import BrokenPlugin


@click.group()
def flow() -> None:
    """Work on a goal in stages: plan first, have it reviewed, or try several ways.

    \b
      rx flow run plan "port it to asyncio" --check "pytest -q"
      rx flow check plan --source > mine.toml
    """


def _config() -> Config:
    return load_config(resolve_folder(None), say, warns=False)


@flow.command("list")
@json_option
def list_flows(as_json: bool) -> None:
    """List the flows that have a name."""
    rows = []
    for name, source, load in flow_registry(_config()).entries():
        try:
            found = load()
        except BrokenPlugin as fault:
            say(f"{fault} It is skipped.")
            continue
        rows.append([name, source, found.description])
        if as_json:
            about = {"name": name, "source": source, "description": found.description}
            print_json(about | {"stages": list(found.stages)})
    if not as_json:
        print_table(("FLOW", "SOURCE", "DESCRIPTION"), rows)


@flow.command()
@click.argument("name", metavar="NAME|FILE")
@click.option("--graph", is_flag=True, help="Print it as a Mermaid flowchart.")
@click.option("--source", is_flag=True, help="Print its TOML, to start your own from.")
@json_option
def check(name: str, graph: bool, source: bool, as_json: bool) -> None:
    """Find a flow's faults, without running anything."""
    if graph + source + as_json > 1:
        raise UsageError("--graph, --source and --json each take the whole output. Choose one.")
    found = find_flow(name, config := _config())
    if faults := [f"{name}: {fault}" for fault in missing_here(found, config)]:
        raise UsageError("\n".join(faults))
    if as_json:
        print_json({"name": found.name, "stages": list(found.stages), "graph": mermaid_of(found)})
    elif graph or source:
        out.line(out.paint(mermaid_of(found) if graph else found.text.rstrip("\n")))
    else:
        out.line(out.paint(f"{name} is sound: {formats.count(len(found.stages), 'stage')}."))


@flow.command(params=[*goal_options("flow")])
@click.argument("words", nargs=-1, metavar='NAME|FILE "GOAL"|-')
@id_option
def run(words: tuple[str, ...], wanted_id: str | None, **flags: Any) -> int:
    """Work on a goal through a flow, as `rx run --flow` does."""
    if len(words) != 2:
        raise UsageError(
            'Give a flow, and the goal in quotes: rx flow run plan "add a --dry-run flag"'
        )
    return start(words[1], wanted_id, flags | {"flow": words[0]}, "goal")

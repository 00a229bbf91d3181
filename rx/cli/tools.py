"""`rx tools`."""

import click
import orjson

from rx.app.config.layers import load_config
from rx.app.options import resolve_folder
from rx.app.tooling.listing import contracts_of, list_tools
from rx.cli.arguments import json_option
from rx.cli.output.formats import one_line, short_path
from rx.cli.output.screen import out, say
from rx.cli.output.tables import print_json, print_table


@click.command()
@click.argument("name", required=False)
@click.option(
    "-C", "--workspace", metavar="DIR", help="Whose rx.toml counts. Default: this folder."
)
@json_option
def tools(name: str | None, workspace: str | None, as_json: bool) -> None:
    """List every tool with its source, its tier and what it still needs, or print one's contract.

    A goal has the default ones, and each that --tool names. Given an MCP server's name, this starts
    the server and prints the contracts of its tools.
    """
    folder = resolve_folder(workspace)
    config = load_config(folder, say)
    if name is not None:
        for contract in contracts_of(name, config, folder):
            if as_json:
                print_json(contract)
            else:
                out.line(out.paint(orjson.dumps(contract, option=orjson.OPT_INDENT_2).decode()))
        return
    listed = list_tools(config)
    for tool in listed if as_json else ():
        print_json(tool._asdict())
    if not as_json:
        rows = [
            [
                tool.name,
                "default" if tool.default else short_path(tool.source),
                tool.tier or "-",
                f"needs {'; '.join(tool.needs)}" if tool.needs else _gist(tool.description),
            ]
            for tool in listed
        ]
        print_table(["NAME", "SOURCE", "TIER", "ABOUT"], rows)


def _gist(description: str) -> str:
    return one_line(description.partition("\n\n")[0], 400).partition(". ")[0].rstrip(".")[:70]

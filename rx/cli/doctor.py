"""`rx doctor`."""

from collections import Counter

import click

from rx.app.doctor.checkup import check_up
from rx.app.doctor.finding import Finding, Status
from rx.app.options import Options, resolve_folder, text
from rx.cli.arguments import json_option, read_with
from rx.cli.output.formats import count
from rx.cli.output.screen import Style, out
from rx.cli.output.tables import print_json
from rx.core.errors import UsageError

_STYLES: dict[Status, Style] = {"ok": "green", "info": "cyan", "warn": "yellow", "fail": "red"}
_as_text = read_with(text)


@click.command()
@click.option(
    "-m", "--model", metavar="[PROVIDER:]NAME", callback=_as_text, help="Check only this model."
)
@click.option("--base-url", metavar="URL", callback=_as_text, help="Check only this server.")
@click.option(
    "-C",
    "--workspace",
    metavar="DIR",
    callback=_as_text,
    help="Whose rx.toml counts. Default: this folder.",
)
@click.option("--call", is_flag=True, help="Ask each model for a tool call, which a cloud bills.")
@json_option
def doctor(
    model: str | None, base_url: str | None, workspace: str | None, call: bool, as_json: bool
) -> int:
    """Check the config, the store, the sandbox and the models, and exit with 1 if one is broken.

    A cloud is asked only if -m, RX_MODEL or the config names it.
    """
    folder, statuses = resolve_folder(workspace), Counter[Status]()
    if not folder.is_dir():
        raise UsageError(f"{folder} is no folder. Check -C.")
    for finding in check_up(folder, Options(model=model, base_url=base_url), call=call):
        statuses[finding.status] += 1
        if as_json:
            print_json(finding._asdict())
        else:
            _print(finding)
    if not as_json:
        broken = count(statuses["fail"], "problem") if statuses["fail"] else "Nothing is broken"
        warnings = f", {count(statuses['warn'], 'warning')}" if statuses["warn"] else ""
        out.line(out.paint(f"\n{broken}{warnings}.", "bold"))
    return int(statuses["fail"] > 0)


def _print(finding: Finding) -> None:
    head = out.paint(finding.status.ljust(6), _STYLES[finding.status]) + finding.check.ljust(10)
    out.line(head + out.paint(" ".join(finding.message.splitlines())))
    if finding.fix:
        out.line(" " * 16 + out.paint(" ".join(finding.fix.splitlines()), "dim"))

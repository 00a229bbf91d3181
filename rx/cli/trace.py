"""`rx trace` and `rx trace export`."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from rx.app.config.layers import load_config
from rx.app.home import Home
from rx.app.insight.archive import all_facts, read_trace, with_states
from rx.app.insight.tracing import span_rows, summary_of
from rx.app.options import resolve_folder
from rx.cli.arguments import find_goal, goal_choice, id_argument, json_option
from rx.cli.output.formats import count
from rx.cli.output.screen import err, masker, out, say
from rx.cli.output.trace import print_trace
from rx.cli.selecting import filters, selection_of
from rx.core.errors import RxError, UsageError
from rx.core.events import Json
from rx.insight.exports.text import json_line, masked

_ROWS = {"sft": "conversation", "dpo": "pair", "grpo": "group", "otlp": "trace"}
_NEEDS = {
    "sft": "It takes runs whose --check passed.",
    "dpo": "A pair takes a better and a worse run from one start: attempts, forks or best-of.",
    "grpo": "A group takes two rated runs from one start: attempts, forks or best-of.",
    "otlp": "No goal matches.",
}
_LABELS = {"check": "check", "user": "user", "judge": "model"}


class _ShowsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_named else ["show", *args])


@click.group(cls=_ShowsByDefault, subcommand_metavar="[ID] | COMMAND [ARGS]...")
def trace() -> None:
    """Show where a goal's time, tokens and money went, or export goals.

    \b
      rx trace k3f
      rx trace export -o train.jsonl
      rx trace export --to http://localhost:4318 --since 1d
    """


@trace.command()
@id_argument
@goal_choice
@json_option
def show(goal: str | None, last: bool, workspace: str | None, as_json: bool) -> None:
    """Print a goal's timeline. `show` can be left out."""
    out.on_gone = sys.exit
    config = load_config(resolve_folder(None), say, warns=False)
    with Home() as home:
        found = find_goal(home, goal, last, workspace)
        state, traced = home.state_of(found), read_trace(home, found.id)
    spans, summary = list(span_rows(traced, state, config)), summary_of(traced, state, config)
    if as_json:
        out.raw(b"".join(json_line(masked(row, masker().mask)) for row in (*spans, summary)))
    else:
        print_trace(spans, summary)


@trace.command(params=filters())
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--format", "form", type=click.Choice(list(_ROWS)), help="What to write. Default: sft."
)
@click.option("-o", "--output", metavar="FILE", help="Where to write it. Default: standard output.")
@click.option(
    "--labels",
    type=click.Choice(list(_LABELS)),
    help="Whose verdicts count, with those before it. Default: check.",
)
@click.option("--inline-calls", is_flag=True, help="For a chat template that knows no tools.")
@click.option("--to", "address", metavar="URL", help="Send spans to this OTLP/HTTP address.")
@click.option("--content", is_flag=True, help="Put texts, arguments and results into spans.")
@click.option("--protobuf", is_flag=True, help="Encode spans as protobuf, not JSON.")
def export(
    ids: tuple[str, ...],
    form: str | None,
    output: str | None,
    labels: str | None,
    inline_calls: bool,
    address: str | None,
    content: bool,
    protobuf: bool,
    **flags: Any,
) -> None:
    """Write goals as data for training, or as OpenTelemetry spans. Secrets are masked.

    \b
      sft   verified runs, as chat JSONL
      dpo   preference pairs, from attempts, forks and best-of
      grpo  such runs in groups, with their rewards
      otlp  spans, under the GenAI conventions
    """
    from rx.app.insight import exporting
    from rx.insight.exports.otlp import as_protobuf

    out.on_gone = sys.exit
    for_spans = address is not None or content or protobuf
    form, selection = form or ("otlp" if for_spans else "sft"), selection_of(flags)
    if for_spans and form != "otlp":
        raise UsageError(f"--to, --content and --protobuf are for spans. Drop --format {form}.")
    if form == "otlp" and (labels or inline_calls):
        raise UsageError("--labels and --inline-calls are for training data. Drop them for spans.")
    if address is not None and output is not None:
        raise UsageError("--to sends the spans, and -o writes them. Choose one.")
    if protobuf and address is None and output is None and out.is_terminal:
        raise UsageError("Protobuf is not for a terminal. Name a file with -o.")
    config = load_config(resolve_folder(None), say, warns=False)
    with Home() as home:
        named = {find_goal(home, goal, False, None).id for goal in ids}
        every = with_states(home, all_facts(home, say))[::-1]
        wanted = {goal.id for goal in selection.narrowed(every)}
        goals = [goal for goal in every if goal.id in wanted and (not named or goal.id in named)]
        data = exporting.TrainingSet(home, config, selection, _LABELS[labels or "check"], say)
        if form == "otlp":
            rows = _Counted(exporting.traces(home, goals, config, content=content))
        else:
            rows = _Counted(data.rows(form, exporting.families(goals, every), inline=inline_calls))
        if address is None:
            _write(map(as_protobuf if protobuf else json_line, rows), output)
        else:
            from rx.app.insight.sending import Collector

            Collector(address, protobuf=protobuf).send(rows)
    if rows.count:
        err.line(f"Exported {count(rows.count, _ROWS[form])}.")
    else:
        say(f"There is nothing to export. {_NEEDS[form if goals else 'otlp']}")
    if data.untrusted:
        say(f"Left out {count(data.untrusted, 'run')} that no check rated. See --labels.")


class _Counted:
    def __init__(self, rows: Iterable[Json]) -> None:
        self._rows, self.count = rows, 0

    def __iter__(self) -> Iterator[Json]:
        for self.count, row in enumerate(self._rows, 1):  # noqa: B020
            yield row


def _write(chunks: Iterable[bytes], name: str | None) -> None:
    """A file is replaced only by a whole export, and is as private as the log."""
    if name in (None, "-"):
        for chunk in chunks:
            out.raw(chunk)
        return
    target = Path(os.path.expanduser(name or "."))
    is_special = target.exists() and not target.is_file()  # such as a pipe
    target = target if is_special else target.resolve()
    fresh = target if is_special else target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with open(fresh, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.writelines(chunks)
        if not is_special:
            fresh.replace(target)
    except OSError as error:
        raise RxError(f"Could not write {name}: {error.strerror}. Name another file.") from error
    finally:
        if not is_special and fresh.exists():
            fresh.unlink()

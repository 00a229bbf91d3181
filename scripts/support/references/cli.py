"""Every command, as its `--help` describes it."""

import inspect
import textwrap
from collections.abc import Iterator

import click

from rx.cli.help import option_sections
from rx.cli.main import cli, load
from rx.cli.overview import GROUPS

from .markdown import block, code, prose, table

_ROOT = click.Context(cli, info_name="rx")


def page() -> Iterator[str]:
    yield "# Command line"
    yield (
        "`rx COMMAND --help` prints the same. [Goals](../goals.md) has the exit codes. An `ID` may "
        "be any unique prefix, and a `DURATION` is written like `90s`, `10m`, `1h30m` or `7d`."
    )
    for title, group in GROUPS.items():
        yield f"## {title}"
        for name in group:
            yield from _command(click.Context(load(name), _ROOT, name))


def _command(ctx: click.Context) -> Iterator[str]:
    command = ctx.command
    yield f"### {ctx.command_path}"
    yield block("text", " ".join([ctx.command_path, *command.collect_usage_pieces(ctx)]))
    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):
            lines = textwrap.dedent(paragraph.removeprefix("\b\n"))
            yield block("sh" if "rx " in lines else "text", lines)
        else:
            yield prose(paragraph)
    yield from _options(ctx)
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(click.Context(inner, ctx, name))


def _options(ctx: click.Context) -> Iterator[str]:
    sections = option_sections(ctx)
    if ctx.command_path == "rx run":
        for title, rows in sections.items():
            yield _table(title, rows)
        return
    rows = [row for rows in sections.values() for row in rows]
    of_run = option_sections(click.Context(load("run"), _ROOT, "run")).values()
    shared = [row for rows_of_run in of_run for row in rows_of_run if row in rows]
    if len(sections) == 1:
        shared = []
    yield _table("option", [row for row in rows if row not in shared])
    if shared:
        flags = (next(w for w in flag.split() if w.startswith("--")) for flag, _ in shared)
        yield f"As for [`rx run`](#rx-run): {', '.join(map(code, flags))}."


def _table(title: str, rows: list[tuple[str, str]]) -> str:
    return table(
        [title.lower().replace("options", "option"), "meaning"],
        ([_flag(flag), prose(help)] for flag, help in rows),
    )


def _flag(flag: str) -> str:
    """click puts brackets around a choice, which would be read as `optional`."""
    return code(
        flag.replace("[", "").replace("]", "") if flag.endswith("]") and "|" in flag else flag
    )

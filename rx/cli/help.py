"""`rx help`, and the page that each command's `--help` prints."""

import shlex

import click

from rx.cli.output.screen import out
from rx.cli.overview import COMMANDS, GROUPS
from rx.core.errors import UsageError

# The options of a goal, by what they are about.
SECTIONS = {
    "Task": ("workspace", "attach", "memory", "tool", "profile", "flow"),
    "Check": ("check", "check_first", "check_timeout", "max_checks", "protect", "attempts"),
    "Model": (
        *("model", "base_url", "effort", "context_window", "tool_mode"),
        *("fallback", "router", "stage_model"),
    ),
    "Limits": ("max_steps", "max_total_tokens", "max_cost", "max_time"),
    "Where it runs": ("isolate", "no_snapshots", "worker", "detach"),
    "Permissions": (
        *("approvals", "allow", "deny"),
        *("sandbox", "no_net", "allow_write", "allow_read", "pass_env"),
    ),
    "Output": ("json", "quiet"),
}
_FEW = 14  # so many options are read faster as one list
Rows = list[tuple[str, str]]


@click.command()
@click.argument("names", nargs=-1, metavar="[COMMAND]...")
@click.pass_context
def help(ctx: click.Context, names: tuple[str, ...]) -> None:
    """Say what each command does, or show one's options.

    \b
      rx help
      rx help memory index
    """
    ctx = ctx.find_root()
    for name in names:
        group = ctx.command
        if not (isinstance(group, click.Group) and (command := group.get_command(ctx, name))):
            raise UsageError(
                f"{name!r} is no command of `{ctx.command_path}`; `rx help` lists them. "
                f"If it is a goal, write: rx run {shlex.quote(' '.join(['help', *names]))}"
            )
        ctx = click.Context(command, ctx, name)
    out.line(page(ctx) if names else _summaries())


def _summaries() -> str:
    width = max(map(len, COMMANDS)) + 2
    return "\n\n".join(
        "\n".join([f"{title}:", *(f"  {name:<{width}}{row[1]}" for name, row in group.items())])
        for title, group in GROUPS.items()
    )


def page(ctx: click.Context) -> str:
    command, formatter = ctx.command, ctx.make_formatter()
    command.format_usage(ctx, formatter)
    command.format_help_text(ctx, formatter)
    if isinstance(command, click.Group):
        command.format_commands(ctx, formatter)
    for title, rows in option_sections(ctx).items():
        with formatter.section(title):
            formatter.write_dl(rows, col_max=24)
    return formatter.getvalue().rstrip("\n")


def option_sections(ctx: click.Context) -> dict[str, Rows]:
    """A command's own options come first. `--help` is left out: whoever reads this has found it."""
    rows = {
        option.name: row
        for option in ctx.command.params
        if isinstance(option, click.Option) and option.expose_value
        if (row := option.get_help_record(ctx))
    }
    sections = {
        title: [rows.pop(name) for name in names if name in rows]
        for title, names in (SECTIONS.items() if len(rows) > _FEW else ())
    }
    return {
        title: each for title, each in {"Options": [*rows.values()], **sections}.items() if each
    }

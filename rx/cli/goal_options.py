"""The flags of `rx run` and `rx resume`, made from the table of options."""

import os
from collections.abc import Iterator
from typing import Any

import click

from rx.app.options import DEFAULTS, HERE, LISTS, OPTIONS, VARIABLES, Options, flag_of, read_option
from rx.core.errors import UsageError


def goal_options(*without: str) -> Iterator[click.Option]:
    for name, option in OPTIONS.items():
        if name in without:
            continue
        notes = [option.help, "Repeatable." * (name in LISTS)]
        notes += [f"Default: {DEFAULTS[name]}."] if name in DEFAULTS else []
        notes += [f"Also {VARIABLES[name]}."] if name in VARIABLES else []
        # --net lets a resume, or one goal, undo a recorded or configured --no-net.
        flag = "--no-net/--net" if name == "no_net" else flag_of(name)
        kind: dict[str, Any] = {"is_flag": True, "default": None}
        if option.metavar:
            kind = {"metavar": option.metavar, "multiple": name in LISTS}
        names = [*filter(None, [option.short]), flag, name]
        yield click.Option(names, help=" ".join(filter(None, notes)), **kind)


def options_of(flags: dict[str, Any]) -> Options:
    given = {
        name: read_option(name, value, flag_of(name))
        for name, value in flags.items()
        if value is not None
    }
    if given.get("json") and given.get("quiet"):
        raise UsageError("--json prints the log, and -q only the answer. Choose one.")
    if (given.get("worker") or os.environ.get("RX_WORKER") or "local") in HERE:
        # A flag's path is meant from the current folder; the sandbox's are from the workspace.
        for name in ("allow_write", "allow_read"):
            given[name] = tuple(
                p if p[0] == "~" else os.path.abspath(p) for p in given.get(name, ())
            )
    return Options(**given)

"""The flags of `rx run` and `rx resume`, made from the table of options."""

from collections.abc import Iterator
from typing import Any

import click

from rx.app.options import DEFAULTS, LISTS, OPPOSITES, OPTIONS, VARIABLES, flag_of


def goal_options(*without: str) -> Iterator[click.Option]:
    for name, option in OPTIONS.items():
        if name in without:
            continue
        notes = [option.help, "Repeatable." * (name in LISTS)]
        notes += [f"Default: {DEFAULTS[name]}."] if name in DEFAULTS else []
        notes += [f"Also {VARIABLES[name]}."] if name in VARIABLES else []
        flag = f"{flag_of(name)}/{OPPOSITES[name]}" if name in OPPOSITES else flag_of(name)
        kind: dict[str, Any] = {"is_flag": True, "default": None}
        if option.metavar:
            kind = {"metavar": option.metavar, "multiple": name in LISTS}
        names = [*filter(None, [option.short]), flag, name]
        yield click.Option(names, help=" ".join(filter(None, notes)), **kind)

"""The filters that `rx stats` and `rx trace export` share."""

import math
import re
import time
from datetime import date, datetime, timedelta
from typing import Any

import click

from rx.advisers.routing.needs import KINDS
from rx.app.home import STATES
from rx.app.options import resolve_folder, seconds
from rx.cli.arguments import read_with
from rx.core.errors import UsageError
from rx.insight.selection import BAD, GOOD, VERIFIED, Selection

_DAYS_AGO = {"today": 0, "yesterday": 1}
_WHEN = "takes an age such as 7d, a date such as 2026-01-31, a date with a time, today or yesterday"


def _moment(given: str, *, is_an_end: bool = False) -> float:
    """A day is the local one. As an end, it is included."""
    try:
        if given in _DAYS_AGO:
            given = str(date.today() - timedelta(_DAYS_AGO[given]))
        if not re.match(r"\d{4}-\d\d-\d\d", given):
            if not given[-1:].isalpha():  # a year or a day of the month is no number of seconds
                raise ValueError
            return time.time() - seconds(given)
        is_a_day = len(given) == len("YYYY-MM-DD")
        return (datetime.fromisoformat(given) + timedelta(is_a_day and is_an_end)).timestamp()
    except (ValueError, OverflowError, OSError) as error:
        raise ValueError(_WHEN) from error


def filters() -> list[click.Parameter]:
    def several(flags: list[str], help: str, **kind: Any) -> click.Option:
        return click.Option(flags, multiple=True, help=f"{help} Repeatable.", **kind)

    until = read_with(lambda given: _moment(given, is_an_end=True))
    outcomes = click.Choice([VERIFIED, GOOD, BAD, *STATES])
    return [
        click.Option(
            ["--since"],
            metavar="WHEN",
            callback=read_with(_moment),
            help="Only goals since then: an age such as 7d, or a date.",
        ),
        click.Option(
            ["--until"],
            metavar="WHEN",
            callback=until,
            help="Only goals until then, a date included.",
        ),
        several(["-m", "--model", "models"], "Only this model, provider or glob.", metavar="NAME"),
        several(["--flow", "flows"], "Only this flow, or `none`.", metavar="NAME"),
        several(
            ["--outcome", "outcomes"],
            "Only goals that ended so, or that you rated so.",
            type=outcomes,
        ),
        several(["--kind", "kinds"], "Only goals of this kind.", type=click.Choice(KINDS)),
        click.Option(["-C", "--workspace"], metavar="DIR", help="Only the goals of this folder."),
    ]


def selection_of(flags: dict[str, Any]) -> Selection:
    since, until, folder = flags["since"], flags["until"], flags["workspace"]
    if since is not None and until is not None and since >= until:
        raise UsageError("--since lies after --until, so no goal could match. Swap them.")
    placed: dict[str, Any] = {
        "since": -math.inf if since is None else since,
        "until": math.inf if until is None else until,
        "workspace": None if folder is None else str(resolve_folder(folder)),
    }
    return Selection(**flags | placed)

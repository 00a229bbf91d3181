"""Sums goals up, a row for each model, provider, tool, flow, workspace, kind or day.

A figure that nothing reported is None. One that only some calls reported is their sum, and the
row says how many did not.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import lru_cache

from rx.core.events import Json
from rx.insight.facts import Facts, ModelUse, ToolUse
from rx.insight.rewards import Priced
from rx.insight.selection import NO_FLOW
from rx.insight.verdicts import CHECK, MODEL, quality_of

GROUPINGS = ("model", "provider", "tool", "flow", "workspace", "kind", "day")
_RANKS = (50, 90, 99)


class _Row:
    def __init__(self) -> None:
        self.goals: list[tuple[Facts, bool | None]] = []  # and whether its verdict is the row's
        self.models: list[ModelUse] = []
        self.tools: list[ToolUse] = []


Rows = dict[str, _Row]


def rows_by(grouping: str, goals: Iterable[Facts], priced: Priced) -> list[Json]:
    """Days in order, and anything else with the busiest first."""
    rows: Rows = defaultdict(_Row)
    for goal in goals:
        _PLACERS[grouping](goal, rows)
    figures = [
        {grouping: name} | _outcomes(row) | _usage(row, priced, of_tools=grouping == "tool")
        for name, row in sorted(rows.items())
    ]
    return figures if grouping == "day" else sorted(figures, key=lambda row: -row["goals"])


def total_of(goals: Sequence[Facts], priced: Priced, *, of_tools: bool) -> Json:
    row = _Row()
    row.goals = [(goal, True) for goal in goals]
    row.models = [use for goal in goals for use in goal.models]
    row.tools = [use for goal in goals for use in goal.tools]
    return _outcomes(row) | _usage(row, priced, of_tools=of_tools)


def _whole(key: Callable[[Facts], str]) -> Callable[[Facts, Rows], None]:
    def place(goal: Facts, rows: Rows) -> None:
        row = rows[key(goal)]
        row.goals.append((goal, True))
        row.models += goal.models

    return place


def _by_use(key: Callable[[ModelUse], str]) -> Callable[[Facts, Rows], None]:
    """One that got stuck has failed the goal. One that took no step has no part in it."""

    def place(goal: Facts, rows: Rows) -> None:
        parts: dict[str, bool | None] = {}
        for use in goal.models:
            rows[name := key(use)].models.append(use)
            if use.steps:
                parts[name] = parts.get(name) or not (goal.stuck and use.model in goal.stuck)
            parts.setdefault(name, None)
        for name, part in parts.items():
            rows[name].goals.append((goal, part))

    return place


def _by_tool(goal: Facts, rows: Rows) -> None:
    for use in goal.tools:
        row = rows[use.name]
        row.tools.append(use)
        if not (row.goals and row.goals[-1][0] is goal):
            row.goals.append((goal, True))


def _by_day(goal: Facts, rows: Rows) -> None:
    days = list(dict.fromkeys(map(_day, goal.sittings)))
    for day in days:
        rows[day].goals.append((goal, day == days[-1] or None))
    for use in goal.models:
        rows[_day(use.at)].models.append(use)


@lru_cache(maxsize=1)
def _day(at: float) -> str:
    return date.fromtimestamp(at).isoformat()


_PLACERS: dict[str, Callable[[Facts, Rows], None]] = {
    "model": _by_use(lambda use: use.model),
    "provider": _by_use(lambda use: use.provider),
    "tool": _by_tool,
    "flow": _whole(lambda goal: goal.flow or NO_FLOW),
    "workspace": _whole(lambda goal: goal.workspace),
    "kind": _whole(lambda goal: goal.kind),
    "day": _by_day,
}


def _outcomes(row: _Row) -> Json:
    checked = verified = rated = labelled = unfinished = 0
    quality = 0.0
    for goal, part in row.goals:
        unfinished += goal.state in ("running", "crashed")
        if part is None or not (known := quality_of(goal.verdicts)):
            continue
        rated += 1
        quality += known.score * part
        labelled += known.source == MODEL
        if CHECK in goal.verdicts:
            checked += 1
            verified += bool(part and goal.verdicts[CHECK])
    return {
        "goals": sum(bool(goal.id) for goal, _ in row.goals),  # calls passed through have no ID
        "unfinished": unfinished,
        "checked": checked,
        "verified": verified,
        "verified_rate": round(verified / checked, 4) if checked else None,
        "rated": rated,
        "model_labelled": labelled,
        "quality": round(quality / rated, 4) if rated else None,
    }


def _usage(row: _Row, priced: Priced, *, of_tools: bool) -> Json:
    uses: Sequence[ModelUse | ToolUse] = row.tools if of_tools else row.models
    figures = {"calls": sum(u.calls for u in uses), "failures": sum(u.failures for u in uses)}
    timed = figures | _percentiles("latency", [use.latencies for use in uses])
    return timed if of_tools else timed | _spending(row.models, priced)


def _spending(uses: Sequence[ModelUse], priced: Priced) -> Json:
    read = written = cached = cacheable = uncounted = unpriced = metered = unmetered = 0
    cost, joules, has_counts, has_cost = 0.0, 0.0, False, False
    for use in uses:
        uncounted += use.uncounted
        metered += use.metered
        unmetered += use.unmetered
        joules += use.joules
        if not use.counted:
            continue
        has_counts = True
        read += use.input_tokens
        written += use.output_tokens
        if use.cache_reports:
            cached += use.cached_tokens
            cacheable += use.input_tokens
        if (price := priced(use)) is None:
            unpriced += use.counted
        else:
            cost, has_cost = cost + price, True
    is_known = has_counts or not uncounted
    return _percentiles("first_token", [use.first_tokens for use in uses]) | {
        "input_tokens": read if is_known else None,
        "output_tokens": written if is_known else None,
        "cached_tokens": cached if cacheable else None,
        "cache_hit_rate": round(cached / read, 4) if cacheable else None,
        "cost": round(cost, 8) if has_cost or not (uncounted or unpriced) else None,
        "joules": round(joules, 3) if metered else None,
        "calls_without_usage": uncounted,
        "calls_without_price": unpriced,
        "calls_without_energy": unmetered,
    }


def _percentiles(name: str, lists: Iterable[list[int]]) -> Json:
    """By nearest rank, so that each is a time that was measured."""
    values: list[int] = []
    for each in lists:
        values += each
    values.sort()
    places = {rank: math.ceil(len(values) * rank / 100) - 1 for rank in _RANKS}
    return {f"{name}_p{rank}_ms": values[at] if values else None for rank, at in places.items()}

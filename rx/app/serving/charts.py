"""The figures behind the page's charts: success and cost, by day, by model and by flow."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta

from pydantic import BaseModel, Field

from rx.app.serving.reports import Writer
from rx.insight.facts import Facts
from rx.insight.rewards import Priced
from rx.insight.selection import Selection
from rx.insight.statistics import rows_by, total_of
from rx.insight.verdicts import CHECK

_NAME = 200


class Figures(BaseModel):
    """As in `rx stats --json`. A figure that no call reported is null, and never zero."""

    goals: int
    checked: int = Field(description="The goals whose check gave a verdict.")
    verified: int
    verified_rate: float | None
    calls: int
    latency_p50_ms: int | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None = Field(description="US dollars, of the calls whose price is known.")
    calls_without_usage: int
    calls_without_price: int


class NamedFigures(Figures):
    name: str


class Outcomes(BaseModel):
    """Each goal counts once, on the day of its latest work."""

    verified: int = 0
    unverified: int = Field(0, description="Done, by the model's word alone.")
    failed: int = 0
    other: int = Field(0, description="Running, waiting, stopped, crashed or at a limit.")


class DayFigures(Figures):
    day: date
    outcomes: Outcomes


class Stats(BaseModel):
    total: Figures
    days: list[DayFigures] = Field(description="Every day, in the server's time zone.")
    models: list[NamedFigures]
    flows: list[NamedFigures]


def stats_of(goals: Iterable[Facts], days: int, priced: Priced, writer: Writer) -> Stats:
    """Of the last so many days, today included."""
    first = date.today() - timedelta(days=days - 1)
    recent = list(Selection(since=datetime.combine(first, time()).timestamp()).narrowed(goals))
    by_day = {row.pop("day"): row for row in rows_by("day", recent, priced)}
    idle, outcomes = total_of((), priced, of_tools=False), _outcomes_by_day(recent)

    def named(grouping: str) -> list[NamedFigures]:
        rows = rows_by(grouping, recent, priced)
        return [NamedFigures(**row, name=writer.cut(row[grouping], _NAME)) for row in rows]

    return Stats(
        total=Figures(**total_of(recent, priced, of_tools=False)),
        days=[
            DayFigures(**by_day.get(str(day), idle), day=day, outcomes=Outcomes(**outcomes[day]))
            for day in (first + timedelta(days=number) for number in range(days))
        ],
        models=named("model"),
        flows=named("flow"),
    )


def _outcomes_by_day(goals: Sequence[Facts]) -> dict[date, Counter[str]]:
    counts: dict[date, Counter[str]] = defaultdict(Counter)
    for goal in goals:
        if goal.sittings:  # else all that lies in these days is a judge's call
            counts[date.fromtimestamp(goal.sittings[-1])][_outcome_of(goal)] += 1
    return counts


def _outcome_of(goal: Facts) -> str:
    if goal.state == "done":
        return "verified" if goal.verdicts.get(CHECK) else "unverified"
    return "failed" if goal.state == "failed" else "other"

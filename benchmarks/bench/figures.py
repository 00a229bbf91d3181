"""A figure beside its target, and the interleaved runs that figures come from."""

import math
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

K = TypeVar("K")
T = TypeVar("T")


class WorkNotDone(Exception):
    """A subject failed or skipped some of its work, so its time means nothing."""


class Figure(NamedTuple):
    name: str
    unit: str
    values: Mapping[str, float | str]  # by subject
    target: str = ""
    met: bool | None = None
    note: str = ""


def compared(
    name: str, unit: str, values: dict[str, float], *, at_most: float, note: str = ""
) -> Figure:
    """The first value may be `at_most` times the second."""
    (_, ours), (other, theirs) = list(values.items())[:2]
    ratio = f"; is {ours / theirs:.2f}x" if theirs > 0 else ""
    target = f"at most {at_most:.2g}x {other}{ratio}"
    return Figure(name, unit, values, target, ours <= at_most * theirs, note)


def interleaved(
    runs: int, trials: Mapping[K, Callable[[], T]], budget_s: float = math.inf
) -> dict[K, list[T]]:
    """Take turns, in alternating order, so that a drift in the machine's speed hits all alike.

    One that has taken `budget_s` in all gets no further turn.
    """
    results: dict[K, list[T]] = {key: [] for key in trials}
    spent_s = dict.fromkeys(trials, 0.0)
    for run in range(runs):
        for key in reversed(list(trials)) if run % 2 else trials:
            if spent_s[key] < budget_s:
                started = time.monotonic()
                results[key].append(trials[key]())
                spent_s[key] += time.monotonic() - started
    return results


def median_ms(seconds: Iterable[float]) -> float:
    return statistics.median(seconds) * 1000


def number(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def require(condition: object, fault: str) -> None:
    if not condition:
        raise WorkNotDone(fault)

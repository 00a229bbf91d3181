"""A figure beside its target, and the interleaved runs that figures come from."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeVar

K = TypeVar("K")
T = TypeVar("T")


class WorkNotDone(Exception):
    """A subject failed or skipped some of its work, so its time means nothing."""


class Figure(NamedTuple):
    name: str
    unit: str
    values: dict[str, float]  # by subject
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


def interleaved(runs: int, trials: Mapping[K, Callable[[], T]]) -> dict[K, list[T]]:
    """Take turns, in alternating order, so that a drift in the machine's speed hits all alike."""
    results: dict[K, list[T]] = {key: [] for key in trials}
    for run in range(runs):
        for key in reversed(list(trials)) if run % 2 else trials:
            results[key].append(trials[key]())
    return results


def median_ms(seconds: Iterable[float]) -> float:
    return statistics.median(seconds) * 1000


def require(condition: object, fault: str) -> None:
    if not condition:
        raise WorkNotDone(fault)

"""Estimates with 95% confidence intervals.

Each takes one group of values a goal. Repeats of a goal resemble each other, so the sample's size
is the number of goals: counting runs would make an interval too narrow.
"""

import math
import random
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

_Z = 1.959964
_RESAMPLES = 2000
Groups = Sequence[Sequence[float]]


class Estimate(NamedTuple):
    value: float
    low: float | None
    high: float | None


def rate(groups: Groups) -> Estimate:
    """Wilson's interval, which holds for few goals and for rates near 0 and 1."""
    share, size = fmean(map(fmean, groups)), len(groups)
    weight = _Z**2 / size
    middle = (share + weight / 2) / (1 + weight)
    reach = _Z * math.sqrt((share * (1 - share) + weight / 4) / size) / (1 + weight)
    return Estimate(share, middle - reach if share else 0.0, middle + reach if share < 1 else 1.0)


def mean(groups: Groups) -> Estimate:
    """By the bootstrap, since steps and times are skewed. One goal gives no interval."""
    means = [fmean(group) for group in groups]
    if len(means) < 2:
        return Estimate(means[0], None, None)
    draw = random.Random(0).choices  # the same runs always give the same table
    drawn = [fmean(draw(means, k=len(means))) for _ in range(_RESAMPLES)]
    return Estimate(fmean(means), percentile(drawn, 2.5), percentile(drawn, 97.5))


def percentile(values: Sequence[float], percent: float) -> float:
    """By nearest rank, so that it is always a value that was measured."""
    return sorted(values)[max(math.ceil(len(values) * percent / 100), 1) - 1]

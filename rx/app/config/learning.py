"""The `[rewards]` and `[learning]` tables of a config file."""

import math
from typing import Any

from rx.app.config.tables import read_keys
from rx.app.options import Reader, dollars, text, time_limit, whole_number


def read_rewards(table: Any) -> dict[str, float]:
    if not isinstance(table, dict):
        raise ValueError("takes a weight for each reward: [rewards] with cost = 0.5, say")
    return read_keys(table, dict.fromkeys(table, _weight))


def read_learning(table: Any) -> dict[str, Any]:
    readers: dict[str, Reader] = {
        "explore": _share,
        "half_life": whole_number,
        "usual_time": time_limit,
        "usual_cost": dollars,
        "usual_joules": whole_number,
        "judge": text,
    }
    if not isinstance(table, dict):
        raise ValueError(f"is a table, with any of {', '.join(readers)}")
    return read_keys(table, readers)


def _weight(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError("must be a number, 0 or more")
    return float(value)


def _share(value: Any) -> float:
    if type(value) not in (int, float) or not (value == 0 or 0.001 <= value <= 1):
        raise ValueError("must be a share from 0 to 1, such as 0.1 for one goal in ten")
    return float(value)

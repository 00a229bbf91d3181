"""The `[rewards]` and `[learning]` tables of a config file."""

import math
from typing import Any

from rx.app.config.tables import Key, read_keys
from rx.app.options import dollars, text, time_limit, whole_number


def read_rewards(table: Any) -> dict[str, float]:
    if not isinstance(table, dict):
        raise ValueError("takes a weight for each reward: [rewards] with cost = 0.5, say")
    return read_keys(table, dict.fromkeys(table, _weight))


def read_learning(table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"is a table, with any of {', '.join(KEYS)}")
    return read_keys(table, KEYS)


def _weight(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError("must be a number, 0 or more")
    return float(value)


def _share(value: Any) -> float:
    if type(value) not in (int, float) or not (value == 0 or 0.001 <= value <= 1):
        raise ValueError("must be a share from 0 to 1, such as 0.1 for one goal in ten")
    return float(value)


KEYS = {
    "explore": Key(_share, "number", "The largest share of routed goals that try another model."),
    "half_life": Key(
        whole_number, "integer", "After so many goals of a kind, a reward counts half."
    ),
    "usual_time": Key(time_limit, "duration", "The time that earns half the reward `latency`."),
    "usual_cost": Key(dollars, "US dollars", "The cost that earns half the reward `cost`."),
    "usual_joules": Key(whole_number, "integer", "The energy that earns half the reward `energy`."),
    "judge": Key(text, "text", "The model for `rx feedback --judge`."),
}

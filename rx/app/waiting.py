"""Tells a model's retries how much time its goal has left."""

from rx.app.tally import Tally, now
from rx.models.retry import RetryPolicy


def limit_waits(retries: RetryPolicy, max_time: float | None, tally: Tally) -> None:
    if max_time:
        retries.time_left_s = lambda: max_time - tally.seconds_at(now())

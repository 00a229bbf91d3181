"""Tells a model's retries how much time its goal has left."""

from typing import cast

from rx.app.tally import Tally, now
from rx.models.client import HttpModel
from rx.models.connect import Connection
from rx.models.retry import RetryPolicy


def limit_waits(connection: Connection, max_time: float | None, tally: Tally) -> RetryPolicy:
    retries = cast(HttpModel, connection.model).retries
    if max_time:
        retries.time_left_s = lambda: max_time - tally.seconds_at(now())
    return retries

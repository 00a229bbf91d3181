"""Runs slow questions side by side."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def start(job: Callable[[], T], timeout_s: float | None = None) -> Callable[[], T]:
    """Begins a job, and returns what waits for its result or raises its error.

    Not an executor, whose threads would keep rx from exiting at Ctrl-C or past a time-out.
    """
    results: list[T] = []
    errors: list[Exception] = []

    def work() -> None:
        try:
            results.append(job())
        except Exception as error:
            errors.append(error)

    thread, began = threading.Thread(target=work, daemon=True), time.monotonic()
    thread.start()

    def result() -> T:
        thread.join(timeout_s and max(0.0, began + timeout_s - time.monotonic()))
        if results:
            return results[0]
        raise errors[0] if errors else TimeoutError(f"no answer within {timeout_s:.0f} seconds")

    return result


def side_by_side(jobs: Iterable[Callable[[], T]]) -> list[T]:
    return [result() for result in [start(job) for job in jobs]]

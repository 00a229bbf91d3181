"""Waits for code that may never return, and that no signal can be used to break into."""

import contextvars
import math
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from rx.core.events import ModelFailed, ModelReplied
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.ports import DeltaKind, Model, OnDelta
from rx.core.prompt import Request

T = TypeVar("T")
_POLL_S = 0.05


class Overdue(Exception):
    """The time ran out."""


def wait_for(work: Callable[[], T], interrupt: Interrupt, timeout_s: float = math.inf) -> T:
    """After `Overdue` or `Interrupted` the work is left running: a thread can't be ended."""
    outcome: list[tuple[Any, BaseException | None]] = []

    def attempt() -> None:
        try:
            outcome.append((work(), None))
        except BaseException as error:
            outcome.append((None, error))

    thread = threading.Thread(target=contextvars.copy_context().run, args=[attempt], daemon=True)
    thread.start()
    deadline = time.monotonic() + timeout_s
    while True:
        thread.join(_POLL_S)
        if outcome:
            break
        if interrupt.stop:
            raise Interrupted(interrupt.stop)
        if time.monotonic() >= deadline:
            raise Overdue(f"no answer within {timeout_s:g} s")
    value: T = outcome[0][0]
    if error := outcome[0][1]:
        raise error
    return value


class AbandonableModel(NamedTuple):
    """A stop leaves the request behind, and it hangs up at its next sign of life."""

    model: Model
    interrupt: Interrupt

    def reply(self, request: Request, on_delta: OnDelta) -> ModelReplied | ModelFailed:
        def heed(kind: DeltaKind, text: str) -> None:
            if self.interrupt.stop:
                raise Interrupted(self.interrupt.stop)
            on_delta(kind, text)

        return wait_for(lambda: self.model.reply(request, heed), self.interrupt)

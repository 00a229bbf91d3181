"""Works on a goal inside another program, with no signal handler and no output.

The goal has a thread of its own, so the caller's KeyboardInterrupt never strikes in the middle of
a write. The caller's thread delivers the events, and turns its interruption into a clean stop.
"""

import contextvars
import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from copy import deepcopy
from typing import TypeVar

from rx.core.events import Event, StopRequested
from rx.core.interrupt import Interrupt
from rx.core.ports import DeltaKind
from rx.models import progress

T = TypeVar("T")
OnEvent = Callable[[Event], object]

_POLL_S = 0.05
_STOP = StopRequested("interrupted", "Stopped by the program that ran it.", "caller")

logger = logging.getLogger("rx")
logger.addHandler(logging.NullHandler())  # or Python would print warnings to standard error


class Guest:
    """The goal's `Observer`."""

    def __init__(self, on_event: OnEvent | None, stop: threading.Event | None) -> None:
        self.interrupt, self.notices = Interrupt(), list[str]()
        self._on_event, self._stop = on_event, stop
        self._has_left = False  # the caller, who then takes no more events
        self._deliveries: queue.SimpleQueue[tuple[Event, threading.Event] | None]
        self._deliveries = queue.SimpleQueue()

    def recall(self, event: Event) -> None:
        pass

    def delta(self, kind: DeltaKind, text: str) -> None:
        pass

    def say(self, text: str) -> None:
        self.notices.append(text)
        logger.warning("%s", text)

    def show(self, event: Event) -> None:
        """Waits for the callback, which so sees the workspace as the event left it."""
        if self._on_event and not self._has_left:
            self._deliveries.put((event, delivered := threading.Event()))
            while not (delivered.wait(_POLL_S) or self._has_left):
                pass

    def carry_out(self, job: Callable[[], T]) -> T:
        outcome: Future[T] = Future()

        def work() -> None:
            progress.is_shown.set(False)
            try:
                outcome.set_result(job())
            except BaseException as error:
                outcome.set_exception(error)
            self._deliveries.put(None)

        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=[work], name="rx-goal", daemon=True).start()
        try:
            while not outcome.done():
                self._deliver_next()
        except BaseException:
            self._has_left = True
            self.interrupt.request(_STOP)
            outcome.exception()  # a second Ctrl-C gives this wait up
            raise
        return outcome.result()

    def _deliver_next(self) -> None:
        if self._stop and self._stop.is_set():
            self.interrupt.request(_STOP)
        try:
            delivery = self._deliveries.get(timeout=_POLL_S)
        except queue.Empty:
            return
        if delivery and self._on_event:
            event, delivered = delivery
            try:
                self._on_event(deepcopy(event))  # the kernel's state shares the event's data
            except Exception as error:
                self.notices.append(f"on_event raised {error!r:.300} at event {event.seq}.")
                logger.exception("on_event failed at event %s, and the goal goes on.", event.seq)
            if self._stop and self._stop.is_set():  # before the goal takes its next step
                self.interrupt.request(_STOP)
            delivered.set()

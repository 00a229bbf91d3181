"""A goal's one appender, which all of its runs share."""

import threading
from collections.abc import Callable, Sequence

from rx.core.events import Event, Payload, data_of
from rx.core.ports import Letter, StateStore, Subscriber


class Journal:
    def __init__(
        self,
        store: StateStore,
        goal: str,
        *,
        last_seq: int,
        now: Callable[[], str],
        subscribers: Sequence[Subscriber] = (),
        on_subscriber_error: Callable[[Exception], None] = lambda error: None,
    ) -> None:
        self._store, self._goal, self._seq, self._now = store, goal, last_seq, now
        self._subscribers, self._on_subscriber_error = subscribers, on_subscriber_error
        self._lock = threading.Lock()
        self._deferred: list[tuple[str, Payload]] = []
        self.flush: Callable[[], None] = lambda: None  # has the working run commit what it holds

    def inbox(self) -> Sequence[Letter]:
        return self._store.inbox(self._goal)

    def defer(self, run: str, payload: Payload) -> None:
        """Put an event first in the next append, so that it is stored with that or not at all."""
        with self._lock:
            self._deferred.append((run, payload))

    def append(
        self,
        run: str,
        payloads: Sequence[Payload],
        *,
        taken: Sequence[int] = (),
        closing: bool = False,
    ) -> None:
        self.append_across([(run, payload) for payload in payloads], taken=taken, closing=closing)

    def append_across(
        self,
        entries: Sequence[tuple[str, Payload]],
        *,
        taken: Sequence[int] = (),
        closing: bool = False,
    ) -> None:
        """Events of several runs, in one transaction."""
        with self._lock:
            at = self._now()
            events = [
                Event(self._goal, run, seq, at, payload.type, data_of(payload))
                for seq, (run, payload) in enumerate((*self._deferred, *entries), self._seq + 1)
            ]
            self._store.append(events, taken=taken, closing=closing)
            self._seq, self._deferred = self._seq + len(events), []
            for event in events:
                self._publish(event)

    def _publish(self, event: Event) -> None:
        for subscriber in self._subscribers:
            try:
                subscriber(event)
            except Exception as error:  # a watcher's fault must never fail the run
                self._on_subscriber_error(error)

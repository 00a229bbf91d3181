"""Ends a read that takes too long. A timer a read would cost every step the start of a thread."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_POLL_S = 0.1


class Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._alarm: tuple[float, Callable[[], None]] | None = None
        self._is_awake = False

    @contextmanager
    def limit(self, seconds: float, on_expiry: Callable[[], None]) -> Iterator[None]:
        with self._lock:
            self._alarm = (time.monotonic() + seconds, on_expiry)
            if not self._is_awake:
                self._is_awake = True
                threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._alarm = None

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_S)
            with self._lock:
                if self._alarm is None:
                    self._is_awake = False
                    return
                if time.monotonic() >= self._alarm[0]:
                    self._alarm[1]()

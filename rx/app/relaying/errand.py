"""A request under way, as the thread that carries it and the one that waits for it share it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rx.models.cord import Cord
from rx.models.relay.completion import Completion, OnPiece


class Cancelled(Exception):
    """The client has gone."""


class Errand:
    """Without `on_piece` the answer comes whole, so even one that breaks off is asked for again."""

    def __init__(self, name: str, asked: Completion, on_piece: OnPiece | None) -> None:
        self.name, self.asked, self.on_piece = name, asked, on_piece
        self.model = name  # the one that is being asked
        self.has_spoken = False
        self._cancelled, self._lock = threading.Event(), threading.Lock()
        self._cord: Cord | None = None

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        with self._lock:
            self._cancelled.set()
            if self._cord:
                self._cord.cut()

    def wait(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise Cancelled

    @contextmanager
    def holding(self, cord: Cord) -> Iterator[None]:
        """Under the lock, since a late cut would strike the connection's next user."""
        with self._lock:
            if self.is_cancelled:
                raise Cancelled
            self._cord = cord
        try:
            yield
        finally:
            with self._lock:
                self._cord = None

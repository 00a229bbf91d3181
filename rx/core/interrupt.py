"""How a signal handler or another thread asks a run to stop."""

from collections.abc import Iterator
from contextlib import contextmanager

from rx.core.events import StopRequested


class Interrupted(BaseException):
    """Ends an effect with no outcome. A call that was cleared to run is left for a resume."""

    def __init__(self, stop: StopRequested) -> None:
        self.stop = stop


class Interrupt:
    def __init__(self) -> None:
        self.stop: StopRequested | None = None
        self.cancels_call = True
        self._breakable = False

    def request(self, stop: StopRequested, *, cancels_call: bool = True) -> None:
        """The first request holds. Transports poll for it; the runner looks between effects."""
        if self.stop is None:
            self.cancels_call, self.stop = cancels_call, stop

    def break_in(self) -> None:
        """From a signal handler: abandon the current wait, if nothing is lost by that."""
        if self._breakable and self.stop:
            self._breakable = False
            raise Interrupted(self.stop)

    @contextmanager
    def breakable(self) -> Iterator[None]:
        self._breakable = True
        try:
            self.break_in()
            yield
        finally:
            self._breakable = False

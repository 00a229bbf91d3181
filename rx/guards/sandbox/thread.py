"""A thread that restricts itself once, and then works for others."""

import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")
_Outcome = tuple[Any, BaseException | None]


class RestrictedThread:
    def __init__(self, restrict: Callable[[], None]) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._lock, self._ended = threading.Lock(), False
        threading.Thread(target=self._serve, name="rx-sandbox", daemon=True).start()
        try:
            self.run(restrict)
        except BaseException:
            self.end()
            raise

    def run(self, work: Callable[[], T]) -> T:
        answer: queue.SimpleQueue[_Outcome] = queue.SimpleQueue()

        def job() -> None:
            try:
                answer.put((work(), None))
            except BaseException as error:
                answer.put((None, error))

        with self._lock:
            if self._ended:
                raise OSError(0, "The sandbox was closed")
            self._jobs.put(job)
        value, error = answer.get()
        if error:
            raise error
        return cast(T, value)

    def end(self) -> None:
        with self._lock:
            self._ended = True
            self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()

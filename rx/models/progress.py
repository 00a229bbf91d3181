"""Progress on standard error: a bar on a terminal, and an occasional plain line elsewhere."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_FRAMES = 10, 0.1
_WIDEST_BAR = 30

is_shown = ContextVar("is_shown", default=True)  # not inside another program

Advance = Callable[[int], object]


def human_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Advance]:
    if not is_shown.get():
        yield lambda size: None
        return
    meter = _Meter(label, total, done)
    try:
        yield meter.advance
    finally:
        meter.erase()


class _Meter:
    def __init__(self, label: str, total: int, done: int) -> None:
        self._label, self._total, self._done, self._done_before = label, total, done, done
        self._start = self._shown_at = time.monotonic()
        self._is_bar = bool(sys.stderr and sys.stderr.isatty()) and os.environ.get("TERM") != "dumb"
        if self._is_bar:
            self._show()

    def advance(self, size: int) -> None:
        self._done += size
        pause = SECONDS_BETWEEN_FRAMES if self._is_bar else SECONDS_BETWEEN_LINES
        if time.monotonic() - self._shown_at >= pause:
            self._shown_at = time.monotonic()
            self._show()

    def erase(self) -> None:
        if self._is_bar:
            _write("\r\x1b[K")

    def _show(self) -> None:
        share = self._done / max(self._total, self._done, 1)
        amount = f"{share:.0%} of {human_size(self._total)}"
        if not self._is_bar:
            _write(f"{self._label}: {amount}\n")
            return
        # A line that wraps could not be drawn over.
        columns = _columns() - 1
        width = max(5, min(_WIDEST_BAR, columns - len(self._label) - 45))
        bar = ("#" * int(share * width)).ljust(width, "-")
        line = f"{self._label} [{bar}] {amount}{self._pace()}"
        _write(f"\r{line[:columns]}\x1b[K")

    def _pace(self) -> str:
        seconds, gained = self._shown_at - self._start, self._done - self._done_before
        if seconds < 1 or gained <= 0:
            return ""
        minutes, rest = divmod(round(max(0, self._total - self._done) * seconds / gained), 60)
        return f", {gained / seconds / 1e6:.1f} MB/s, {minutes}:{rest:02} left"


def _columns() -> int:
    try:
        return os.get_terminal_size(2).columns or 80
    except OSError:
        return 80


def _write(text: str) -> None:
    """A download outlives the terminal or the pipe that was watching it."""
    if sys.stderr:
        with suppress(OSError):
            sys.stderr.write(text)
            sys.stderr.flush()

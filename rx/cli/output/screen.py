"""Standard output and error: safe for any text, and quiet when their reader has gone."""

import errno
import os
import re
import select
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Literal

from rx.host.masking import Masker

Style = Literal["bold", "dim", "red", "green", "yellow", "cyan"]
_READER_LEFT = (errno.EPIPE, errno.EIO, errno.ECONNRESET)
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
# Control characters, and the marks that reorder text: a model or a file must not drive a terminal.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@cache
def masker() -> Masker:
    """What the model wrote is logged as it came, so it is masked on its way to the screen."""
    return Masker.for_environment()


def safe(text: str) -> str:
    text = masker().mask(text)
    return _UNSAFE.sub(lambda found: "" if found[0] == "\r" else ascii(found[0])[1:-1], text)


class Screen:
    """On a terminal, a few status lines can stand below the text, and make way for more text."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        stream = sys.stdout if fd == 1 else sys.stderr
        self.encoding = stream.encoding if stream else "utf-8"
        self._gone = stream is None  # closed at the start: the number now belongs to some file
        self.is_terminal = not self._gone and os.isatty(fd) and os.environ.get("TERM") != "dumb"
        self.has_symbols = self.is_terminal and self.encoding.lower() == "utf-8"
        self._coloured = self.is_terminal and not os.environ.get("NO_COLOR")
        self.on_gone: Callable[[], None] = lambda: None
        self.diverted_to: Callable[[bytes], None] | None = None  # while a prompt has the terminal
        self.fault: str | None = None  # why something that was wanted could not be written
        self._lock = threading.RLock()
        self._status_height = 0
        self._mid_line = self._holding = False
        self._held: list[bytes] = []

    @property
    def width(self) -> int:
        try:
            return os.get_terminal_size(self._fd).columns or 80
        except OSError:
            return 80

    def paint(self, text: str, style: Style | None = None) -> str:
        text = safe(text)
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if style and text and self._coloured else text

    def write(self, painted: str) -> None:
        with self._lock:
            self._mid_line = not painted.endswith("\n") if painted else self._mid_line
            self.raw((self._erase() + painted).encode(self.encoding, "replace"))

    def line(self, painted: str = "") -> None:
        with self._lock:
            self.write(("\n" if self._mid_line else "") + painted + "\n")

    def end_line(self) -> None:
        with self._lock:
            self.write("\n" if self._mid_line else "")

    def note_echoed_line(self) -> None:
        """The user's Enter has moved the cursor to a new line."""
        self._mid_line = False

    def status(self, lines: Callable[[], Sequence[str]]) -> None:
        with self._lock:
            if self._mid_line or not (shown := lines()):
                return
            # With wrapping off each line takes one row, so the right number is erased later.
            text = self._erase() + "\x1b[?7l" + "".join(f"{s}\n" for s in shown) + "\x1b[?7h"
            self._status_height = len(shown)
            self.raw(text.encode(self.encoding, "replace"))

    def _erase(self) -> str:
        height, self._status_height = self._status_height, 0
        return f"\r\x1b[{height}A\x1b[J" if height else ""

    @contextmanager
    def in_one_write(self) -> Iterator[None]:
        with self._lock:
            self._holding = True
            try:
                yield
            finally:
                self._holding = False
                self.flush()

    def raw(self, data: bytes) -> None:
        self._held.append(data)
        if not self._holding:
            self.flush()

    def flush(self) -> None:
        rest, self._held = memoryview(b"".join(self._held)), []
        if divert := self.diverted_to:
            divert(bytes(rest))
            return
        while rest and not self._gone:
            try:
                rest = rest[os.write(self._fd, rest) :]
            except BlockingIOError:
                select.select([], [self._fd], [])
            except OSError as error:
                self._gone = True
                if error.errno in _READER_LEFT:
                    self.on_gone()
                else:
                    self.fault = error.strerror


out, err = Screen(1), Screen(2)


def say(text: str) -> None:
    if out.is_terminal:
        out.end_line()
    err.line(err.paint(text, "yellow"))


def complain(text: str) -> None:
    if out.is_terminal:
        out.end_line()
    err.line(err.paint("rx: ", "red") + err.paint(text))

"""Passes a command's output on as it comes, no faster than a screen can use it."""

import codecs
import time
from collections.abc import Callable

_INTERVAL_S = 0.04
_PIECE_BYTES = 16_384


class LiveOutput:
    def __init__(self, on_output: Callable[[str], None]) -> None:
        self._on_output: Callable[[str], None] | None = on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = b""
        self._skipped = False
        self._due = time.monotonic() + _INTERVAL_S

    def add(self, data: bytes) -> None:
        self._skipped |= len(self._pending) + len(data) > _PIECE_BYTES
        self._pending = (self._pending + data[-_PIECE_BYTES:])[-_PIECE_BYTES:]

    def flush(self, *, final: bool = False) -> None:
        if not final and (not self._pending or time.monotonic() < self._due):
            return
        data, self._pending = self._pending, b""
        if self._skipped:
            self._decoder.reset()
            data = b"\n[...]\n" + data.lstrip(bytes(range(0x80, 0xC0)))
            self._skipped = False
        text = self._decoder.decode(data, final)
        if text and self._on_output:
            try:
                self._on_output(text)
            except Exception:
                # A watcher that has gone, such as a closed pipe, must not cost the result.
                self._on_output = None
        self._due = time.monotonic() + _INTERVAL_S

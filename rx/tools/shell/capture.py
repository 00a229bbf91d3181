"""One command's output, in bounded memory and on bounded disk."""

import os
import time
from collections import deque

from rx.tools.result import size_text
from rx.tools.shell.cleaning import clean

LOG_HEAD_BYTES = 7_000_000
# Far more than an excerpt shows, because a progress bar cleans down to almost nothing.
EDGE_BYTES = 500_000
_TAIL_SAVED_EVERY_S = 0.5


class Capture:
    """Keeps both ends for the excerpt. The log, made at the first byte, keeps a longer start."""

    def __init__(self, log: str) -> None:
        self.log = log
        self.size = 0
        self.logged = 0
        self.shown_whole = False
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._descriptor: int | None = None
        self._log_fault = ""
        self._saved_size = LOG_HEAD_BYTES
        self._saved_at = 0.0

    def add(self, data: bytes) -> None:
        if self.size < LOG_HEAD_BYTES:
            self._write(data[: LOG_HEAD_BYTES - self.size], self.size)
        self.remember(data)

    def remember(self, data: bytes) -> None:
        self.size += len(data)
        if (room := EDGE_BYTES - len(self._head)) > 0:
            self._head += data[:room]
            data = data[room:]
        if data:
            self._tail.append(data)
            self._tail_size += len(data)
            while self._tail_size - len(self._tail[0]) >= EDGE_BYTES:
                self._tail_size -= len(self._tail.popleft())

    def save_tail(self, *, now: bool = False) -> None:
        """Past the log's limit, keep its end current enough for a salvage after a crash."""
        if self.size <= self._saved_size:
            return
        if now or time.monotonic() - self._saved_at >= _TAIL_SAVED_EVERY_S:
            self._saved_size, self._saved_at = self.size, time.monotonic()
            tail = b"".join(self._tail)[-min(EDGE_BYTES, self.size - LOG_HEAD_BYTES) :]
            dropped = self.size - LOG_HEAD_BYTES - len(tail)
            gap = f"\n[... {dropped} bytes were not kept ...]\n" if dropped else ""
            # Never shorter than the one before, so it covers it whole.
            self._write(gap.encode() + tail, LOG_HEAD_BYTES)

    def close(self) -> None:
        self.save_tail(now=True)
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _write(self, data: bytes, offset: int) -> None:
        try:
            if self._descriptor is None and not self._log_fault:
                self._descriptor = os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            while data and self._descriptor is not None and not self._log_fault:
                written = os.pwrite(self._descriptor, data, offset)
                data, offset = data[written:], offset + written
                self.logged = max(self.logged, offset)
        except OSError as error:
            # A full disk must not fail the command, which may be the one that frees it.
            self._log_fault = error.strerror or "unknown fault"

    def excerpt(self, limit: int) -> str:
        """All of the output, or about `limit` characters of its two ends."""
        head, tail = bytes(self._head), b"".join(self._tail)
        whole = len(head) + len(tail) == self.size
        start = clean(head + tail if whole else head)
        if whole and len(start) <= limit:
            self.shown_whole = True
            return start
        end = start if whole else clean(tail)
        first, last = _first_lines(start, limit // 3), _last_lines(end, limit - limit // 3)
        cut = size_text(max(0, self.size - len(first.encode()) - len(last.encode())))
        shown = first.count("\n")
        note = f"[... {cut} of {size_text(self.size)} cut. {self._how_to_read_more(shown + 1)} ...]"
        return "\n".join([first.removesuffix("\n"), note, last])

    def _how_to_read_more(self, line: int) -> str:
        if self._log_fault:
            return f"No log was kept ({self._log_fault}); run it again through grep or tail."
        partial = self.size > LOG_HEAD_BYTES + EDGE_BYTES
        kept = f"Its first {size_text(LOG_HEAD_BYTES)} and its end are" if partial else "All is"
        return f"{kept} in {self.log} (grep it, or read_file with offset {line})"


def _first_lines(text: str, limit: int) -> str:
    part = text[:limit]
    end = part.rfind("\n") + 1
    return part[:end] if end > limit // 2 else part


def _last_lines(text: str, limit: int) -> str:
    part = text[-limit:]
    start = part.find("\n") + 1
    return part[start:] if start < len(part) // 2 else part

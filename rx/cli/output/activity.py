"""The sign of life on a terminal: what is being waited for, for how long, and its latest output."""

import re
import threading
import time

from rx.cli.output.formats import duration
from rx.cli.output.screen import Screen, masker

_FRAME_S, _QUIET_S = 0.1, 0.3
_TAIL_LINES, _TAIL_CHARS = 6, 4000
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")


class Activity:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if screen.has_symbols else "|/-\\"
        self._label, self._tail, self._since = "", "", 0.0
        self._ticker: threading.Thread | None = None

    def begin(self, label: str) -> None:
        self._label, self._tail, self._since = label, "", time.monotonic()
        if self._screen.is_terminal and self._ticker is None:
            self._ticker = threading.Thread(target=self._tick, daemon=True)
            self._ticker.start()

    def add(self, label: str, text: str) -> None:
        self._label, self._tail = label, (self._tail + text)[-_TAIL_CHARS:]

    def end(self) -> None:
        self._label = ""
        self._screen.write("")

    def _tick(self) -> None:
        while True:
            time.sleep(_FRAME_S)
            self._screen.status(self._lines)

    def _lines(self) -> list[str]:
        waited = time.monotonic() - self._since
        if not self._label or waited < _QUIET_S:
            return []
        paint, width = self._screen.paint, self._screen.width - 5
        rows = (
            _ESCAPE.sub("", masker().mask(self._tail)).rstrip().split("\n")[-_TAIL_LINES:]
            if self._tail
            else []
        )
        # A line that was redrawn shows its last state, and a long one its newest part.
        rows = [row.rstrip("\r").rpartition("\r")[2].expandtabs() for row in rows]
        rows = [row[:width] for row in rows[:-1]] + [row[-width:] for row in rows[-1:]]
        frame = self._frames[int(waited / _FRAME_S) % len(self._frames)]
        status = f"  {paint(frame, 'cyan')} {paint(f'{self._label} {duration(waited)}', 'dim')}"
        return [*(paint(f"    {row}", "dim") for row in rows), status]

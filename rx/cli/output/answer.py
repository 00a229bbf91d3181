"""Reads the summary out of a `done` call while that is still being written."""

import json
import re

_OPENING = re.compile(r'"summary"\s*:\s*"')
# Whole characters and escapes only. The two halves of an emoji count as one.
_WHOLE = re.compile(r'(?:[^"\\]|\\[^u]|\\u[dD][89abAB]\w\w\\u\w{4}|\\u(?![dD][89abAB])\w{4})*')
_LATEST_OPENING = 200


class SummaryReader:
    def __init__(self) -> None:
        self.text = self._unread = ""
        self._is_open = False

    def feed(self, piece: str) -> str:
        """The part of the summary that this piece completes."""
        if not self._is_open and len(self._unread) > _LATEST_OPENING:
            return ""
        self._unread += piece
        if not self._is_open and (opening := _OPENING.search(self._unread)):
            self._is_open, self._unread = True, self._unread[opening.end() :]
        if not (self._is_open and (whole := _WHOLE.match(self._unread))):
            return ""
        try:
            new: str = json.loads(f'"{whole[0]}"', strict=False)
        except ValueError:
            return ""
        self._unread, self.text = self._unread[whole.end() :], self.text + new
        return new

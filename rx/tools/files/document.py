"""A text file in memory, which the model sees as plain Unicode and which keeps its own bytes."""

import re
from collections.abc import Iterator

from rx.host.text import (
    MULTIBYTE,
    STRAY,
    STRAY_BYTES,
    decode_losslessly,
    sniff_encoding,
    unix_newlines,
)

LARGEST_BYTES = 64_000_000

_TO_STRAY = {ord(character): stray for stray, character in STRAY_BYTES.items()}
_BEYOND_CP1252 = re.compile(f"[^\0-\x7f{''.join(STRAY_BYTES.values())}]")
_LINE = re.compile("[^\n]*\n|[^\n]+")
_ALIGNED_LINES = 1000

Span = tuple[int, int]


class Document:
    """`UnicodeDecodeError` means broken UTF-16 or UTF-32; any 8-bit file can be read."""

    def __init__(self, data: bytes) -> None:
        self._mark, self._codec = sniff_encoding(data)
        self._errors = "surrogateescape" if self._codec == "utf-8" else "strict"
        body = data[len(self._mark) :]
        self._stored = (
            decode_losslessly(body) if self._codec == "utf-8" else body.decode(self._codec)
        )
        stray = not self._stored.isascii() and bool(re.search(STRAY, self._stored))
        self._cp1252 = stray and not self._mark and not re.search(MULTIBYTE, self._stored)
        self._only_cr = "\r" in self._stored and "\n" not in self._stored
        # Character for character with `_stored`, so that a position in one holds in the other.
        self._shown = self._stored.translate(STRAY_BYTES) if stray else self._stored
        if self._only_cr:
            self._shown = self._shown.replace("\r", "\n")
        self._has_crlf = "\r\n" in self._shown
        mostly_crlf = self._has_crlf and 2 * self._shown.count("\r\n") > self._shown.count("\n")
        self._newline = "\r" if self._only_cr else "\r\n" if mostly_crlf else "\n"

    @property
    def text(self) -> str:
        return unix_newlines(self._shown)

    @property
    def format(self) -> str:
        """How the file differs from UTF-8 with LF, in words; empty if it does not."""
        traits = {
            "cp1252 encoding": self._cp1252,
            f"{self._codec.upper()} encoding": self._codec != "utf-8",
            "byte order mark": self._mark,
            "CRLF line endings": self._newline == "\r\n",
            "CR line endings": self._only_cr,
        }
        return ", ".join(trait for trait, present in traits.items() if present)

    def unencodable(self, text: str) -> str | None:
        found = _BEYOND_CP1252.search(text) if self._cp1252 else None
        return found[0] if found else None

    def find(self, old: str, *, overlapping: bool) -> Iterator[Span]:
        pattern = re.compile(
            ("\r{0,2}\n" if self._has_crlf else "\n").join(map(re.escape, old.split("\n")))
        )
        position = 0
        while match := pattern.search(self._shown, position):
            yield match.span()
            position = match.end()
            if overlapping:
                first = self._shown.index("\n", match.start()) if old[0] == "\n" else match.start()
                position = first + 1

    def line_at(self, position: int) -> int:
        return self._shown.count("\n", 0, position) + 1

    def replaced(self, spans: list[Span], new: str) -> bytes:
        parts: list[str] = []
        position = 0
        rewritten: dict[tuple[str, str], str] = {}
        for start, end in spans:
            key = self._stored[start:end], self._newline_at(start)
            if key not in rewritten:
                rewritten[key] = self._rewrite(start, end, new, key[1])
            parts += self._stored[position:start], rewritten[key]
            position = end
        return self._encode("".join([*parts, self._stored[position:]]))

    def holding(self, text: str) -> bytes:
        """Other text, in this file's encoding and line endings."""
        text = text.removeprefix("\ufeff") if self._mark else text
        return self._encode(self._store(text, "\n" if "\r" in text else self._newline))

    def _newline_at(self, position: int) -> str:
        end = self._shown.find("\n", position, position + 10_000) if self._has_crlf else -1
        if end < 0:
            return self._newline
        return "\r\n" if self._shown[end - 1 : end] == "\r" else "\n"

    def _rewrite(self, start: int, end: int, new: str, newline: str) -> str:
        """Lines that `new` only repeats keep their bytes, in a file of mixed habits too."""
        spans = [line.span() for line in _LINE.finditer(self._shown, start, end)]
        lines = _LINE.findall(new)
        stored = [self._store(line, newline) for line in lines]
        if 1 < len(spans) <= _ALIGNED_LINES and len(lines) <= _ALIGNED_LINES:
            from difflib import SequenceMatcher

            before = [unix_newlines(self._shown[a:b]) for a, b in spans]
            for i, j, length in SequenceMatcher(None, before, lines).get_matching_blocks():
                stored[j : j + length] = [self._stored[a:b] for a, b in spans[i : i + length]]
        return "".join(stored)

    def _store(self, text: str, newline: str) -> str:
        return (text.translate(_TO_STRAY) if self._cp1252 else text).replace("\n", newline)

    def _encode(self, stored: str) -> bytes:
        return self._mark + stored.encode(self._codec, self._errors)

"""Cuts a section into passages, at the strongest break that lies near the size."""

import re
from collections.abc import Iterator

from rx.memory.passages import Passage, Section

_BREAKS = (("\n\n",), ("\n",), (". ", "? ", "! ", "\u3002", "\uff01", "\uff1f"), (" ", "\t"))
_INK = re.compile(r"\S")


def cut(section: Section, size: int, overlap: int) -> Iterator[Passage]:
    """No passage is longer than `size`. `overlap` is at most half of that."""
    text, start, covered = section.text.rstrip(), 0, 0
    line = counted = 0
    while covered < len(text):
        start = _first_ink(text, start, size)
        end = _end(text, start, size, overlap)
        line, counted = line + text.count("\n", counted, start), start
        if text[max(start, covered) : end].strip():
            body = text[start:end].rstrip()
            first, last = section.numbers[line], section.numbers[line + body.count("\n")]
            yield Passage(body, section.heading, first, last, section.page)
        start, covered = _back(text, end, overlap), max(end, covered)


def _first_ink(text: str, start: int, size: int) -> int:
    """Blank lines go, and the first line keeps its indentation."""
    ink = _INK.search(text, start)
    assert ink, "the text ends in ink"
    line_start = text.rfind("\n", start, ink.start()) + 1 or start
    is_indented = line_start == 0 or text[line_start - 1] == "\n"
    return line_start if is_indented and ink.start() - line_start < size // 4 else ink.start()


def _end(text: str, start: int, size: int, overlap: int) -> int:
    left = len(text) - start
    if left <= size:
        return len(text)
    most = min(size, left * 2 // 3)  # so that the last passage is no scrap
    least = max(most // 2, overlap + 1)
    for marks in _BREAKS:
        places = ((text.rfind(mark, start + least, start + most), len(mark)) for mark in marks)
        if ends := [place + length for place, length in places if place >= 0]:
            return max(ends)
    return start + most


def _back(text: str, end: int, overlap: int) -> int:
    """Where the next passage starts: at a line, a sentence or a word within the overlap."""
    for marks in _BREAKS[1:]:
        places = ((text.find(mark, end - overlap - 1, end - 2), len(mark)) for mark in marks)
        if starts := [place + length for place, length in places if place >= 0]:
            return min(starts)
    return end - overlap

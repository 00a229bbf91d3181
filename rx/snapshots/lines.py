"""Which lines of two texts differ, in about linear time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

_CAREFUL_UP_TO = 250_000  # pairs of lines; difflib is quadratic
_BINARY_SAMPLE = 8000  # as in git


class Edit(NamedTuple):
    """`old[start:end]` becomes `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


def is_binary(*contents: bytes) -> bool:
    return any(b"\0" in content[:_BINARY_SAMPLE] for content in contents)


def split_lines(data: bytes) -> list[bytes]:
    """Only a line feed ends a line."""
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + [rest] * bool(rest)


def edits_between(old: list[bytes], new: list[bytes]) -> list[Edit]:
    edits, ranges = [], [Edit(0, len(old), 0, len(new))]
    while ranges:
        start, end, new_start, new_end = ranges.pop()
        while start < end and new_start < new_end and old[start] == new[new_start]:
            start, new_start = start + 1, new_start + 1
        while start < end and new_start < new_end and old[end - 1] == new[new_end - 1]:
            end, new_end = end - 1, new_end - 1
        whole = Edit(start, end, new_start, new_end)
        if start == end or new_start == new_end:
            edits += [whole] * (start < end or new_start < new_end)
        elif parts := list(_around_anchors(old, new, whole)):
            ranges += parts
        elif (end - start) * (new_end - new_start) <= _CAREFUL_UP_TO:
            matcher = SequenceMatcher(None, old[start:end], new[new_start:new_end], autojunk=False)
            for tag, a, b, c, d in matcher.get_opcodes():
                if tag != "equal":
                    edits.append(Edit(start + a, start + b, new_start + c, new_start + d))
        else:
            edits.append(whole)
    return sorted(edits)


def _around_anchors(old: list[bytes], new: list[bytes], whole: Edit) -> Iterator[Edit]:
    """Patience diff: match the longest row of lines that occur once on each side, in order."""
    start, end, new_start, new_end = whole
    ours, theirs = Counter(old[start:end]), Counter(new[new_start:new_end])
    places = {new[at]: at for at in range(new_start, new_end) if theirs[new[at]] == 1}
    pairs = [(at, places[old[at]]) for at in range(start, end) if old[at] in places]
    tops: list[int] = []
    chains: list[tuple[int, int, object]] = []
    for at, new_at in (pair for pair in pairs if ours[old[pair[0]]] == 1):
        pile = bisect_left(tops, new_at)
        tops[pile : pile + 1] = [new_at]
        chains[pile : pile + 1] = [(at, new_at, chains[pile - 1] if pile else None)]
    link: object = chains[-1] if chains else None
    while isinstance(link, tuple):
        at, new_at, link = link
        yield Edit(at + 1, end, new_at + 1, new_end)
        end, new_end = at, new_at
    if chains:
        yield Edit(start, end, new_start, new_end)


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' edits, or None where they overlap or touch and are not the same."""
    if is_binary(base, ours, theirs):
        return None
    lines = split_lines(base)
    edits = {
        (edit.start, edit.end, b"".join(side[edit.new_start : edit.new_end]))
        for side in (split_lines(ours), split_lines(theirs))
        for edit in edits_between(lines, side)
    }
    parts, done = [], -1
    for start, end, text in sorted(edits):
        if start <= done:
            return None
        parts += [*lines[max(done, 0) : start], text]
        done = end
    return b"".join([*parts, *lines[max(done, 0) :]])

"""Which lines of two texts differ, in about linear time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

_MOST_DIFFERENCES = 600  # among lines that all repeat; finding them is quadratic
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
        else:
            edits += _shortest(old, new, whole) or [whole]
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


def _shortest(old: list[bytes], new: list[bytes], whole: Edit) -> list[Edit] | None:
    """Myers's algorithm. None if the two differ too much for it."""
    start, end, new_start, new_end = whole
    if set(old[start:end]).isdisjoint(new[new_start:new_end]):
        return None
    # By diagonal: how far into `old` a path has come, and the chain of its one-line edits.
    paths: dict[int, tuple[int, object]] = {start - new_start: (start, None)}
    for _ in range(_MOST_DIFFERENCES):
        longer: dict[int, tuple[int, object]] = {}
        for diagonal, (at, chain) in paths.items():
            new_at = at - diagonal
            while at < end and new_at < new_end and old[at] == new[new_at]:
                at, new_at = at + 1, new_at + 1
            if (at, new_at) == (end, new_end):
                return _joined(chain)
            for edit in ((at, at + 1, new_at, new_at), (at, at, new_at, new_at + 1)):
                is_further = edit[1] > longer.get(edit[1] - edit[3], (-1,))[0]
                if is_further and edit[1] <= end and edit[3] <= new_end:
                    longer[edit[1] - edit[3]] = edit[1], (edit, chain)
        paths = longer
    return None


def _joined(chain: object) -> list[Edit]:
    edits: list[Edit] = []
    while isinstance(chain, tuple):
        (start, end, new_start, new_end), chain = chain
        if edits and (edits[-1].start, edits[-1].new_start) == (end, new_end):
            _, end, _, new_end = edits.pop()
        edits.append(Edit(start, end, new_start, new_end))
    return edits


def distance(old: bytes, new: bytes) -> int:
    """Lines added and removed."""
    edits = edits_between(split_lines(old), split_lines(new))
    return sum(edit.end - edit.start + edit.new_end - edit.new_start for edit in edits)

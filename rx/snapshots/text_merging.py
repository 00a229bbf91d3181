"""The three-way merge of one file's lines."""

from bisect import bisect_right
from collections.abc import Collection, Iterator
from itertools import accumulate
from typing import NamedTuple

from rx.snapshots.lines import edits_between, is_binary, split_lines


class _Patch(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]
    reach: int  # among lines that repeat, the same edit could end as far down as this


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' edits, or None where they could overlap or touch, and are not the same."""
    if is_binary(base, ours, theirs):
        return None
    lines = split_lines(base)
    left, right = (list(_patches(lines, split_lines(side))) for side in (ours, theirs))
    same = {patch[:3] for patch in left} & {patch[:3] for patch in right}
    if _touch(left, right, same) or _touch(right, left, same):
        return None
    parts: list[bytes] = []
    done = 0
    for start, end, text, _ in sorted([*left, *(p for p in right if p[:3] not in same)]):
        parts += [*lines[done:start], *text]
        done = end
    return b"".join([*parts, *lines[done:]])


def _touch(ones: list[_Patch], others: list[_Patch], same: Collection[object]) -> bool:
    starts = [other.start for other in others]
    reaches = list(accumulate((other.reach for other in others), max))
    return any(
        (above := bisect_right(starts, one.reach)) and reaches[above - 1] >= one.start
        for one in ones
        if one[:3] not in same
    )


def _patches(base: list[bytes], side: list[bytes]) -> Iterator[_Patch]:
    """Each as far up as it can stand, so that one edit looks the same on both sides."""
    floor = 0
    for start, end, new_start, new_end in edits_between(base, side):
        slides, reach, new_reach = start == end or new_start == new_end, end, new_end
        # What follows a pure insertion or deletion may repeat its first lines.
        moving, at = (side, new_start) if start == end else (base, start)
        while slides and reach < len(base) and new_reach < len(side) and moving[at] == base[reach]:
            at, reach, new_reach = at + 1, reach + 1, new_reach + 1
        while slides and start > floor and base[end - 1] == side[new_end - 1]:
            start, end, new_start, new_end = start - 1, end - 1, new_start - 1, new_end - 1
        yield _Patch(start, end, tuple(side[new_start:new_end]), reach)
        floor = end

"""The arguments of `edit_file` for a change to whole lines."""

from collections.abc import Sequence
from itertools import takewhile

from rx.core.events import Json


def difference(before: str, after: str) -> Json:
    """The lines that differ, and as many around them as it takes to tell their place."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    while True:
        passage = "".join(old[head : len(old) - tail])
        if passage.strip() and before.find(passage) == before.rfind(passage):
            return whole_lines(passage, "".join(new[head : len(new) - tail]), before, is_all=True)
        head, tail = max(0, head - 1), max(0, tail - 1)


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(takewhile(bool, (a == b for a, b in zip(one, other, strict=False))))


def whole_lines(old: str, new: str, known: str, *, is_all: bool) -> Json:
    """A block means whole lines, where `edit_file` takes any text: `n = 1` is in `min = 1` too."""
    if known.count(old) > 1 and not known.startswith(old):
        old, new = f"\n{old}", f"\n{new}"
    # The file may lack its last line break.
    if is_all and known.endswith(old) and known.count(old[:-1]) == 1:
        old, new = old[:-1], new.removesuffix("\n")
    return {"old": old, "new": new}

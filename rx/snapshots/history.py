"""What a row of spans did to each path. A span is the snapshots before and after one call.

What differs from one span's end to the next one's start is the user's doing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rx.snapshots.entries import Change, is_covered
from rx.snapshots.trees import Trees

Spans = Sequence[Sequence[str]]


class Net(NamedTuple):
    changes: dict[str, Change]  # each path as the first span found it and the last one left it
    shared: set[str]  # of those, the ones that the user changed in between
    uncovered: dict[str, Change]  # changed, with one side's content unknown


def net_of(trees: Trees, spans: Spans) -> Net:
    changes: dict[str, Change] = {}
    shared: set[str] = set()
    for before, after in _joined(spans):
        for path, (old, new) in trees.diff(before, after):
            first, last = changes.get(path, (None, None))
            if first == last:
                first = old
                shared.discard(path)
            elif last != old:
                shared.add(path)
            changes[path] = first, new
    changes = {path: pair for path, pair in sorted(changes.items()) if pair[0] != pair[1]}
    covered = {path: pair for path, pair in changes.items() if is_covered(*pair)}
    uncovered = {path: pair for path, pair in changes.items() if path not in covered}
    return Net(covered, shared & covered.keys(), uncovered)


def _joined(spans: Spans) -> Iterator[tuple[str, str]]:
    start = end = ""
    for before, after in spans:
        if before != end:
            if end:
                yield start, end
            start = before
        end = after
    if end:
        yield start, end

"""Removes the objects that no pinned snapshot needs, while goals go on adding others."""

from collections.abc import Callable

from rx.snapshots.entries import chunk_names
from rx.snapshots.objects import Objects
from rx.snapshots.trees import EMPTY, Trees

_BATCH = 2000  # objects removed while other goals wait
_REMOVE = (
    "DELETE FROM objects WHERE id = :id AND NOT EXISTS (SELECT 1 FROM objects WHERE base = :id)"
)


def collect(objects: Objects, is_gone: Callable[[str], bool], *, dry_run: bool) -> int:
    """`is_gone` tells whether an owner's goal has been removed. Returns the bytes freed."""
    gone = {
        owner for (owner,) in objects.query("SELECT DISTINCT owner FROM pins") if is_gone(owner)
    }
    for owner in () if dry_run else gone:
        objects.release(owner)
    trees, needed, freed = Trees(objects), {EMPTY}, 0

    def mark() -> None:
        pins = objects.query("SELECT owner, root FROM pins")
        nodes = [root for owner, root in pins if not (dry_run and owner in gone)]
        while nodes:
            if (name := nodes.pop()) not in walked:
                walked.add(name)
                needed.add(name)
                if isinstance(node := trees.node(name), list):
                    nodes += node
                    continue
                for entry in node.values():
                    if entry.content and entry.is_covered:
                        needed.update((entry.content, *chunk_names(objects, entry)))

    walked: set[str] = set()  # apart from `needed`: a file may hold the same bytes as a node
    mark()
    spare = []
    # The newest first, so that a difference comes before the object that it is based on.
    for key, base, size in objects.query(
        "SELECT id, base, length(data) FROM objects ORDER BY rowid DESC"
    ):
        if key.hex() not in needed:
            spare.append((key, size))
        elif base:
            needed.add(base.hex())
    for start in range(0, len(spare), _BATCH):
        with objects.locked(alone=not dry_run):
            mark()
            batch = [row for row in spare[start : start + _BATCH] if row[0].hex() not in needed]
            freed += sum(size for _, size in batch)
            if not dry_run:
                with objects.transaction() as db:
                    db.execute("DELETE FROM stamps WHERE root NOT IN (SELECT root FROM pins)")
                    db.executemany(_REMOVE, [{"id": key} for key, _ in batch])
    if not dry_run:
        objects.shrink()
    return freed

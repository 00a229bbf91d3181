"""A snapshot: a map from each path to its entry, stored as a trie over the paths' checksums.

A trie, unlike an object a folder, costs the same for a changed file however wide its folder is.
A node is `L` and a path and an entry for each of its files, each ended by NUL; or `B` and the names
of its 16 children, with zeroes for an empty one.
"""

import os
import zlib
from collections.abc import Iterator, Mapping

from rx.snapshots.entries import Change, Entry
from rx.snapshots.objects import ID_BYTES, Objects

EMPTY = "00" * ID_BYTES
_LEAF, _BRANCH = b"L", b"B"
_WIDTH, _DEEPEST, _LEAF_SIZE = 16, 8, 48
_REMEMBERED = 512

Node = dict[str, Entry] | list[str]


def _slot(path: str, depth: int) -> int:
    return zlib.crc32(path.encode("utf-8", "surrogateescape")) >> 4 * depth & _WIDTH - 1


class Trees:
    def __init__(self, objects: Objects) -> None:
        self.objects = objects
        self._nodes: dict[str, Node] = {}

    def node(self, name: str) -> Node:
        if name == EMPTY:
            return {}
        if name not in self._nodes:
            if len(self._nodes) > _REMEMBERED:
                self._nodes.clear()
            self._nodes[name] = _decode(self.objects.get(name))
        return self._nodes[name]

    def get(self, root: str, path: str) -> Entry | None:
        node, depth = self.node(root), 0
        while isinstance(node, list):
            node, depth = self.node(node[_slot(path, depth)]), depth + 1
        return node.get(path)

    def items(self, root: str) -> Iterator[tuple[str, Entry]]:
        node = self.node(root)
        if isinstance(node, dict):
            yield from node.items()
        else:
            for child in node:
                yield from self.items(child)

    def diff(self, old: str, new: str) -> Iterator[tuple[str, Change]]:
        if old == new:
            return
        ours, theirs = self.node(old), self.node(new)
        if isinstance(ours, list) and isinstance(theirs, list):
            for pair in zip(ours, theirs, strict=True):
                yield from self.diff(*pair)
            return
        before, after = dict(self.items(old)), dict(self.items(new))
        for path in before.keys() | after.keys():
            if before.get(path) != after.get(path):
                yield path, (before.get(path), after.get(path))

    def update(self, root: str, changes: Mapping[str, Entry | None], depth: int = 0) -> str:
        """The tree with these paths set, or removed. Its objects are put, and not yet pinned."""
        if not changes:
            return root
        node = self.node(root)
        if isinstance(node, dict):
            entries = {path: entry for path, entry in {**node, **changes}.items() if entry}
            if len(entries) <= _LEAF_SIZE or depth == _DEEPEST:
                return self.objects.put(_encode(entries)) if entries else EMPTY
            node, changes = [EMPTY] * _WIDTH, entries
        shares: list[dict[str, Entry | None]] = [{} for _ in node]
        for path, entry in changes.items():
            shares[_slot(path, depth)][path] = entry
        children = [self.update(*pair, depth + 1) for pair in zip(node, shares, strict=True)]
        if set(children) == {EMPTY}:
            return EMPTY
        return self.objects.put(_BRANCH + bytes.fromhex("".join(children)))


def _encode(entries: dict[str, Entry]) -> bytes:
    lines = (f"{path}\0{e.mode:o} {e.size} {e.content}\0" for path, e in sorted(entries.items()))
    return _LEAF + os.fsencode("".join(lines))


def _decode(data: bytes) -> Node:
    if data[:1] == _BRANCH:
        return [data[at : at + ID_BYTES].hex() for at in range(1, len(data), ID_BYTES)]
    fields, entries = os.fsdecode(data[1:]).split("\0"), {}
    for path, facts in zip(fields[::2], fields[1::2], strict=False):
        mode, size, content = facts.split(" ")
        entries[path] = Entry(int(mode, 8), int(size), content)
    return entries

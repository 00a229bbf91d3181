"""The port behind every memory back end. It is public."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol


class MemoryIndex(Protocol):
    """Ranks one collection's passages. rx keeps their text, and never gives two the same ID."""

    def ids(self) -> Iterable[int]:
        """Those that it holds. rx adds and removes the difference, which also mends a kill."""

    def add(self, passages: Mapping[int, str]) -> None:
        """Take in a batch of passages, by their IDs."""

    def remove(self, ids: Sequence[int]) -> None:
        """Take these passages out."""

    def save(self) -> None:
        """The changes are over: make them last, and searchable by other processes."""

    def search(self, query: str, k: int) -> Iterable[tuple[int, float]]:
        """Up to `k` IDs with their scores. A higher one is better."""

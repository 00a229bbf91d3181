"""Asks each collection's back end, and makes hits of the passages that they name."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rx.core.errors import RxError, UsageError
from rx.core.ports import Say
from rx.memory.backends import FTS, HYBRID, fts
from rx.memory.backends.fusion import by_rank, by_score
from rx.memory.indexes import Indexes
from rx.memory.passages import Hit, Ranking
from rx.memory.reading.documents import normalised
from rx.memory.settings import Settings
from rx.memory.store import Collection, Store, Stored, whole_text
from rx.memory.walking import stamp_of

if TYPE_CHECKING:
    from rx.memory.backends.reranking import Scorer

_FUSED, _RERANKED, _LONGEST_QUERY, _DEEPEST = 100, 30, 8000, 5000


class Searcher:
    def __init__(self, store: Store, indexes: Indexes, settings: Settings, say: Say) -> None:
        self._store, self._indexes, self._settings, self._say = store, indexes, settings, say

    def search(
        self,
        collections: Sequence[Collection],
        query: str,
        k: int,
        backend: str | None,
        may_show: Callable[[str], bool],
    ) -> list[Hit]:
        query, groups = normalised(query[:_LONGEST_QUERY]), self._groups(collections, backend)
        by_id, depth = {collection.id: collection for collection in collections}, k
        rerank = partial(self._rerank, query, max(k, _RERANKED), may_show)
        while True:
            rankings = [
                self._rank(name, group, query, depth, rerank) for name, group in groups.items()
            ]
            ranking = by_rank([each for each in rankings if each], self._settings.rrf_k)[:depth]
            stored, hits = self._store.fetch(number for number, _ in ranking), dict[object, Hit]()
            for number, score in ranking:
                if (found := stored.get(number)) and may_show(found.path):
                    place = found.path, found.passage  # a file may be in two collections
                    hits.setdefault(place, _hit(found, score, by_id[found.collection]))
            if len(hits) >= k or len(ranking) < depth or depth >= _DEEPEST:
                return list(hits.values())[:k]
            depth *= 4

    def _groups(
        self, collections: Sequence[Collection], asked: str | None
    ) -> dict[str, list[Collection]]:
        """By back end. `fts` stands in for one that is not ready, as it always is."""
        documents = [each for each in collections if each.kind == "document"]
        if asked:
            parts = set(self._indexes.backend(asked).parts) - {FTS}
            if documents and not any(parts <= self._store.indexes(c).keys() for c in documents):
                how = f"rx memory index --backend {asked}"
                how += f" --collection {documents[0].name}" * (len(documents) == 1)
                raise UsageError(f"Nothing is indexed for {asked} yet. Run: {how}")
        groups: dict[str, list[Collection]] = {}
        for collection in filter(lambda each: each.passages, collections):
            name = (asked or collection.backend) if collection in documents else FTS
            if name != FTS and (why := self._why_not(collection, name)):
                self._say(f"The collection {collection.name} is searched with fts. {why}")
                name = FTS
            groups.setdefault(name, []).append(collection)
        return groups

    def _why_not(self, collection: Collection, name: str) -> str | None:
        try:
            parts = self._indexes.backend(name).parts
        except UsageError as fault:
            return str(fault)
        if all(self._indexes.is_complete(collection, part) for part in parts):
            return None
        how = f"`rx memory index --collection {collection.name} --backend {name}`"
        return f"Its {name} index is not complete. If no indexing is under way, run {how}."

    def _rank(
        self,
        name: str,
        group: list[Collection],
        query: str,
        depth: int,
        rerank: Callable[[Ranking], Ranking],
    ) -> Ranking:
        if name == FTS:
            return fts.search(self._store.db, group, query, depth)
        parts = self._indexes.backend(name).parts
        each = depth if len(parts) == 1 else max(depth, _FUSED)
        try:
            rankings = [
                by_score(self._indexes.search(c, part, query, each) for c in group)[:each]
                for part in parts
            ]
        except RxError:
            if self._is_as_it_was(group):
                raise
        if not self._is_as_it_was(group):
            return fts.search(self._store.db, group, query, depth)
        ranking = by_rank(rankings, self._settings.rrf_k)
        return rerank(ranking) if name == HYBRID and self._settings.rerank else ranking

    def _is_as_it_was(self, group: list[Collection]) -> bool:
        """If not, an indexer may have replaced an index's files while they were read."""
        now = {(each.folder, each.generation) for each in self._store.collections("document")}
        return all((each.folder, each.generation) in now for each in group)

    @cached_property
    def _scorer(self) -> "Scorer":
        from rx.memory.backends.reranking import cross_encoder

        return cross_encoder(self._settings.rerank_model, self._say)

    def _rerank(
        self, query: str, most: int, may_show: Callable[[str], bool], ranking: Ranking
    ) -> Ranking:
        """The best that may be shown. The others follow, so that a search can tell to go deeper."""
        stored = self._store.fetch(number for number, _ in ranking)
        chosen = [number for number in stored if may_show(stored[number].path)][:most]
        if not chosen:
            return ranking
        passages = [stored[number].passage for number in chosen]
        scores = self._scorer([(query, whole_text(p.heading, p.text)) for p in passages])
        scored, lowest = dict(zip(chosen, scores, strict=True)), min(scores)
        return by_score(
            [list(scored.items()), [(n, lowest) for n, _ in ranking if n not in scored]]
        )


def _hit(found: Stored, score: float, collection: Collection) -> Hit:
    is_file, (text, heading, line, end_line, page) = collection.kind == "document", found.passage
    name, is_stale = collection.name if is_file else None, is_file and _has_changed(found)
    kind = collection.kind
    return Hit(found.path, line, score, text, end_line, page, heading, kind, name, is_stale)


def _has_changed(found: Stored) -> bool:
    """By size and time of writing: a new mode or link changes no text."""
    try:
        return stamp_of(os.stat(found.path)).split()[:2] != found.stamp.split()[:2]
    except OSError:
        return True

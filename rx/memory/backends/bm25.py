"""`bm25`: the library bm25s, with Snowball's English stemmer.

Its matrix holds finished scores, which any change alters, so each save builds it anew.
"""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from rx.host.paths import remove_tree
from rx.memory.backends import Place
from rx.memory.backends.shelf import Shelf
from rx.memory.passages import Ranking
from rx.memory.terms import query_terms, terms_of


class Index:
    def __init__(self, place: Place) -> None:
        self._folder, self._shelf = place.folder, Shelf(place)

    @cached_property
    def _stemmer(self) -> Any:
        import snowballstemmer

        return snowballstemmer.stemmer("english")  # PyStemmer's, in C, where that is installed

    def ids(self) -> Iterable[int]:
        return self._shelf.ids()

    def add(self, passages: Mapping[int, str]) -> None:
        stems = {n: self._stemmer.stemWords(terms_of(text)) for n, text in passages.items()}
        self._shelf.put({number: " ".join(words).encode() for number, words in stems.items()})

    def remove(self, ids: Sequence[int]) -> None:
        self._shelf.remove(ids)

    def save(self) -> None:
        import numpy as np

        ids, documents, vocabulary = [], [], dict[str, int]()
        for page in self._shelf.pages():
            for number, data in page:
                if words := data and data.decode().split(" "):
                    ids.append(number)
                    documents.append([vocabulary.setdefault(w, len(vocabulary)) for w in words])
        # Under a new name, since a search may be reading the last one.
        name = f"matrix-{os.urandom(4).hex()}" if ids else ""
        if ids:
            matrix = _library().BM25()
            matrix.index((documents, vocabulary), show_progress=False)
            matrix.save(self._folder / name, show_progress=False)
            np.save(self._folder / name / "ids.npy", np.array(ids, np.int64))
            for file in (self._folder / name).iterdir():
                with file.open("rb") as written:
                    os.fsync(written.fileno())
        self._shelf.note("matrix", name)
        for old in self._folder.glob("matrix-*"):
            if old.name != name:
                remove_tree(old)

    @cached_property
    def _loaded(self) -> tuple[Any, Any] | None:
        import numpy as np

        if not (name := self._shelf.fact("matrix")):
            return None
        matrix = _library().BM25.load(self._folder / name, mmap=True, show_progress=False)
        return matrix, np.load(self._folder / name / "ids.npy")

    def search(self, query: str, k: int) -> Ranking:
        from rx.memory.backends.vectors import best

        if self._loaded is None:
            return []
        matrix, ids = self._loaded
        stems = dict.fromkeys(self._stemmer.stemWords(query_terms(query)))
        if not (known := matrix.get_tokens_ids(list(stems))):
            return []
        return [found for found in best(ids, matrix.get_scores_from_ids(known), k) if found[1] > 0]


def _library() -> Any:
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets itself to DEBUG
    return bm25s

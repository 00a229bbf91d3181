"""`dense`: a vector a passage from an ONNX model, stored in half precision.

FAISS searches them exactly, which takes a few milliseconds for 100,000.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rx.memory.backends import Place
from rx.memory.backends.shelf import Shelf
from rx.memory.passages import Ranking

if TYPE_CHECKING:
    from rx.memory.backends.onnx_model import OnnxModel

_HALF = "<f2"


class Index:
    def __init__(self, place: Place) -> None:
        self._shelf, self._say = Shelf(place), place.say
        self._name = place.settings.embedding_model
        self._shelf.require_model(self._name)

    @cached_property
    def _model(self) -> "OnnxModel":
        from rx.memory.backends.onnx_model import onnx_model

        model = onnx_model(self._name, self._say)
        self._shelf.require_model(self._name, model.fingerprint)
        return model

    def ids(self) -> Iterable[int]:
        return self._shelf.ids()

    def add(self, passages: Mapping[int, str]) -> None:
        vectors = self._model.embed(list(passages.values())).astype(_HALF)
        self._shelf.put({n: vector.tobytes() for n, vector in zip(passages, vectors, strict=True)})

    def remove(self, ids: Sequence[int]) -> None:
        self._shelf.remove(ids)

    def save(self) -> None:
        """Each addition is already on the shelf, from which a search loads them all."""

    @cached_property
    def _loaded(self) -> tuple[Any, list[int]]:
        import faiss
        import numpy as np

        index: Any = None
        ids: list[int] = []
        for page in self._shelf.pages():
            data = np.frombuffer(b"".join(vector for _, vector in page), _HALF)
            vectors = data.reshape(len(page), -1).astype(np.float32)
            if index is None:
                index = faiss.IndexFlatIP(vectors.shape[1])
            index.add(vectors)
            ids += [number for number, _ in page]
        return index, ids

    def search(self, query: str, k: int) -> Ranking:
        import faiss

        index, ids = self._loaded
        if not ids:
            return []
        vector, threads = self._model.embed([query]), faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # for one query, more mostly wait for each other
        try:
            (scores,), (rows,) = index.search(vector, min(k, len(ids)))
        finally:
            faiss.omp_set_num_threads(threads)
        return [(ids[r], float(score)) for r, score in zip(rows, scores, strict=True) if r >= 0]

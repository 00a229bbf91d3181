"""`colbert`: a vector a token. A passage scores the sum of each query token's best match in it.

An item on the shelf is the passage's mean vector, then its tokens', at a byte a dimension.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rx.core.errors import UsageError
from rx.memory.backends import Place
from rx.memory.backends.shelf import Shelf
from rx.memory.passages import Ranking

if TYPE_CHECKING:
    from rx.memory.backends.vectors import Array

MOST_SCORED = 2000  # in a larger collection, half are chosen by their words and half by their mean
_MOST_TOKENS, _BATCH, _SCALE = 512, 8, 127


class Index:
    def __init__(self, place: Place) -> None:
        self._shelf, self._place, self._name = Shelf(place), place, place.settings.colbert_model
        self._shelf.require_model(self._name)

    @cached_property
    def _model(self) -> Any:
        from rx.memory.backends.torch_models import torch_model

        model, fingerprint = torch_model("MultiVectorEncoder", self._name, self._place.say)
        if not any(model.prompts.values()) and model[0].query_expansion is None:
            # The library would give it a random last layer, and another at each start.
            raise UsageError(f"{self._name} is no ColBERT model. Mend colbert_model in the config.")
        # Checkpoints stop at 180 tokens, which would leave half of a passage unseen.
        model[0].document_length = min(_MOST_TOKENS, model.tokenizer.model_max_length)
        self._shelf.require_model(self._name, fingerprint)
        return model

    def ids(self) -> Iterable[int]:
        return self._shelf.ids()

    def add(self, passages: Mapping[int, str]) -> None:
        import numpy as np

        from rx.memory.backends.vectors import unit

        items, encoded = {}, self._encode(self._model.encode_document, list(passages.values()))
        for number, tokens in zip(passages, encoded, strict=True):
            vectors = np.vstack([unit(tokens.mean(0)), tokens])
            items[number] = np.rint(vectors * _SCALE).astype(np.int8).tobytes()
        self._shelf.put(items)

    @staticmethod
    def _encode(encode: Any, texts: list[str]) -> "list[Array]":
        options = {"convert_to_numpy": True, "normalize_embeddings": True}
        return list(encode(texts, batch_size=_BATCH, show_progress_bar=False, **options))

    def remove(self, ids: Sequence[int]) -> None:
        self._shelf.remove(ids)

    def save(self) -> None:
        """Each addition is already on the shelf, from which a search reads its candidates."""

    @cached_property
    def _means(self) -> "tuple[Array, Array]":
        import numpy as np

        width = self._model.get_embedding_dimension()
        rows = [row for page in self._shelf.pages(width) for row in page]
        means = np.frombuffer(b"".join(mean for _, mean in rows), np.int8).reshape(-1, width)
        return np.array([number for number, _ in rows], np.int64), means.astype(np.float32)

    def search(self, query: str, k: int) -> Ranking:
        import numpy as np

        from rx.memory.backends.vectors import best

        (asked,), (ids, means) = self._encode(self._model.encode_query, [query]), self._means
        candidates = ids.tolist()
        if len(candidates) > MOST_SCORED:
            each = max(k, MOST_SCORED // 2)
            found = [*self._place.by_words(query, each), *best(ids, means @ asked.mean(0), each)]
            candidates = sorted({number for number, _ in found})
        scores = {}
        for number, data in self._shelf.get(candidates):
            tokens = np.frombuffer(data, np.int8).reshape(-1, asked.shape[1])[1:]
            scores[number] = (tokens.astype(np.float32) @ asked.T).max(0).sum() / _SCALE
        return best(np.array(list(scores), np.int64), np.array(list(scores.values())), k)

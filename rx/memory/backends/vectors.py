"""Arithmetic that several back ends share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rx.memory.passages import Ranking

Array = NDArray[Any]


def best(ids: Array, scores: Array, k: int) -> Ranking:
    top = np.argpartition(-scores, k)[:k] if len(scores) > k else np.arange(len(scores))
    top = top[np.lexsort((ids[top], -scores[top]))]
    return list(zip(ids[top].tolist(), scores[top].tolist(), strict=True))


def unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)

"""The back ends. Each is one index or several, behind the port `MemoryIndex`.

`fts` lives in the store and is always up to date. Any other index has a folder for each collection,
and follows the store by the IDs of its passages.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from rx.core.errors import UsageError
from rx.core.ports import Say
from rx.host.extras import how_to_add
from rx.host.registry import Registry
from rx.memory.passages import Ranking
from rx.memory.settings import Settings
from rx.plugins.memory import MemoryIndex

FTS, HYBRID = "fts", "hybrid"
_ONNX = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
_WITHOUT_ONNX = (3, 15)  # as the marker in pyproject.toml


class Place(NamedTuple):
    """What an index is opened with."""

    folder: Path
    collection: str
    settings: Settings
    say: Say
    by_words: Callable[[str, int], Ranking]  # `fts`, on the same collection


class Backend(NamedTuple):
    name: str
    parts: tuple[str, ...]  # the indexes that it asks, each of which is a back end itself
    open: Callable[[Place], MemoryIndex] | None = None
    extra: str = ""
    modules: tuple[str, ...] = ()


def find_backend(backends: Registry[Backend], name: str) -> Backend:
    """One that has all that it needs, or else a `UsageError`."""
    if name not in backends:
        known = ", ".join(entry.name for entry in backends.entries())
        raise UsageError(f"There is no memory back end {name!r:.60}. There are {known}.")
    backend = backends.get(name)
    missing = [module for module in backend.modules if not find_spec(module)]
    if "onnxruntime" in missing and sys.version_info >= _WITHOUT_ONNX:
        raise UsageError(
            f"The back end {name} needs onnxruntime, which the extra `memory` brings only up to "
            "Python 3.14. Use bm25, the full executable, or rx on Python 3.14."
        )
    if missing:
        extra = backend.extra
        raise UsageError(f"The back end {name} needs the extra `{extra}`. {how_to_add(extra)}.")
    return backend


def _built_in(name: str, extra: str, *modules: str) -> Backend:
    def open_index(place: Place) -> MemoryIndex:
        index: MemoryIndex = import_module(f"{__name__}.{name}").Index(place)
        return index

    return Backend(name, (name,), open_index, extra, modules)


def built_in_backends() -> Registry[Backend]:
    bm25 = _built_in("bm25", "memory", "numpy", "bm25s", "snowballstemmer")
    dense = _built_in("dense", "memory", "faiss", *_ONNX)
    hybrid = Backend(HYBRID, ("bm25", "dense"), None, "memory", bm25.modules + dense.modules)
    colbert = _built_in("colbert", "colbert", "sentence_transformers", "torch")
    return Registry("memory back end", [Backend(FTS, (FTS,)), bm25, dense, hybrid, colbert])

"""The models that need PyTorch, through sentence-transformers: the extra `colbert`."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from rx.core.errors import ModelUnavailable
from rx.core.ports import Say
from rx.memory.backends.hub import fingerprint, model_folder

_WEIGHTS = (".safetensors", ".bin")
_ABOUT = (".json", ".txt", ".model", ".metadata")


def torch_model(kind: str, name: str, say: Say) -> tuple[Any, str]:
    """An instance of the library's class `kind`, and the fingerprint of its weights."""
    folder = model_folder(name, "torch", _choose, say)
    weights = sorted(path for path in folder.rglob("*") if path.suffix in _WEIGHTS)
    return _load(kind, folder, tuple((path, path.stat().st_ctime_ns) for path in weights))


def _choose(files: Sequence[str]) -> list[str]:
    weights = _WEIGHTS[0] if "model.safetensors" in files else _WEIGHTS[1]
    others = ("onnx/", "openvino/")
    return [f for f in files if f.endswith((weights, *_ABOUT)) and not f.startswith(others)]


@lru_cache(maxsize=2)
def _load(kind: str, folder: Path, weights: tuple[tuple[Path, int], ...]) -> tuple[Any, str]:
    import sentence_transformers
    import transformers

    transformers.logging.disable_progress_bar()
    for library in ("sentence_transformers", "transformers"):
        logging.getLogger(library).setLevel(logging.ERROR)
    try:
        model = getattr(sentence_transformers, kind)(str(folder), local_files_only=True)
    except Exception as error:  # the libraries have no class of their own for these
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ModelUnavailable(
            f"The model in {folder} can't be loaded: {cause:.200}. Replace or remove that folder."
        ) from error
    return model, fingerprint(path for path, _ in weights)

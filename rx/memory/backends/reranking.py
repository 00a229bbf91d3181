"""A cross-encoder reads the query with each of the best passages, and orders them anew."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec

from rx.core.ports import Say
from rx.memory.backends.onnx_model import NotOnnx, onnx_model
from rx.memory.backends.torch_models import torch_model

Scorer = Callable[[Sequence[tuple[str, str]]], Sequence[float]]


def cross_encoder(name: str, say: Say) -> Scorer:
    """In ONNX; one that has only PyTorch's weights is taken where PyTorch is installed."""
    try:
        return onnx_model(name, say).score
    except NotOnnx:
        if not find_spec("sentence_transformers"):
            raise
    model, _ = torch_model("CrossEncoder", name, say)
    return lambda pairs: model.predict(pairs, batch_size=4, show_progress_bar=False).tolist()

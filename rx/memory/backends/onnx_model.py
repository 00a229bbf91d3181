"""A transformer in ONNX with its tokenizer: it embeds texts, or scores pairs of them."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from rx.core.errors import ModelUnavailable
from rx.core.ports import Say
from rx.memory.backends.hub import fingerprint, model_folder
from rx.memory.backends.vectors import Array, unit

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_TOKENIZER, _LIMITS, _POOLING = "tokenizer.json", "tokenizer_config.json", "1_Pooling/config.json"
_MOST_TOKENS, _BATCH_TOKENS = 512, 1024


class NotOnnx(ModelUnavailable):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} lacks onnx/model.onnx or tokenizer.json. In the config's [memory], name a "
            "model that has both."
        )


def onnx_model(name: str, say: Say) -> "OnnxModel":
    def choose(files: Sequence[str]) -> list[str]:
        graph = next((graph for graph in _GRAPHS if graph in files), None)
        if not (graph and _TOKENIZER in files):
            raise NotOnnx(name)
        return [f for f in (graph, f"{graph}_data", _TOKENIZER, _LIMITS, _POOLING) if f in files]

    folder = model_folder(name, "onnx", choose, say)
    files = choose([file for file in (*_GRAPHS, _TOKENIZER) if (folder / file).is_file()])
    return _load(folder, files[0], tuple((folder / file).stat().st_ctime_ns for file in files))


@lru_cache(maxsize=2)
def _load(folder: Path, graph: str, stamps: object) -> "OnnxModel":
    """Collections share a model, until its files change."""
    try:
        return OnnxModel(folder, graph)
    except Exception as error:  # neither library has a class of its own for all its faults
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ModelUnavailable(
            f"The model in {folder} can't be loaded: {cause:.200}. Replace or remove that folder."
        ) from error


class OnnxModel:
    def __init__(self, folder: Path, graph: str) -> None:
        # Its import would start an uploader, and write a device ID, before any call could stop it.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for releases that predate that variable
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # Idle threads would otherwise spin, and take the cores from a goal's commands.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = ["CPUExecutionProvider"]
        self._session = onnxruntime.InferenceSession(folder / graph, options, providers=providers)
        self._inputs = [each.name for each in self._session.get_inputs()]
        most = _config(folder / _LIMITS).get("model_max_length") or _MOST_TOKENS
        self._tokenizer = _tokenizer(folder / _TOKENIZER, int(min(most, _MOST_TOKENS)))
        self._takes_first = bool(_config(folder / _POOLING).get("pooling_mode_cls_token"))
        self.fingerprint = fingerprint([folder / graph, folder / _TOKENIZER])

    def embed(self, texts: Sequence[str]) -> Array:
        rows: dict[int, Array] = {}
        for positions, output, mask in self._run(texts):
            if output.ndim == 3:  # a vector a token
                output = output[:, 0] if self._takes_first else (output * mask[..., None]).sum(1)
            rows.update(zip(positions, unit(output), strict=True))
        return np.stack([rows[position] for position in range(len(texts))])

    def score(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        scores: dict[int, Any] = {}
        for positions, output, _ in self._run(pairs):
            scores.update(zip(positions, output.reshape(len(output), -1)[:, -1], strict=True))
        return [float(scores[position]) for position in range(len(pairs))]

    def _run(self, inputs: Sequence[Any]) -> Iterator[tuple[list[int], Array, Array]]:
        """In batches of like length, since padding costs as much as text."""
        encoded = [(each.ids, each.type_ids) for each in map(self._tokenizer.encode, inputs)]
        waiting = sorted(range(len(encoded)), key=lambda position: -len(encoded[position][0]))
        while waiting:
            width = max(1, len(encoded[waiting[0]][0]))
            height = _BATCH_TOKENS // width
            positions, waiting = waiting[:height], waiting[height:]
            ids, types, mask = np.zeros((3, len(positions), width), np.int64)
            for row, position in enumerate(positions):
                length = len(encoded[position][0])
                ids[row, :length], types[row, :length] = encoded[position]
                mask[row, :length] = 1
            given = {"input_ids": ids, "token_type_ids": types, "attention_mask": mask}
            feed = {name: value for name, value in given.items() if name in self._inputs}
            yield positions, self._session.run(None, feed)[0], mask.astype(np.float32)


def _config(path: Path) -> dict[str, Any]:
    return dict(orjson.loads(path.read_bytes())) if path.is_file() else {}


def _tokenizer(path: Path, most: int) -> Any:
    import tokenizers

    library: Any = tokenizers
    tokenizer = library.Tokenizer.from_file(str(path))
    if not hasattr(tokenizer, "compile"):  # before 1.0, which the extra `colbert` brings
        tokenizer.no_padding()
        tokenizer.enable_truncation(most)
        return tokenizer
    tokenizer.padding, tokenizer.truncation = None, library.Truncation(most)
    return tokenizer.compile()

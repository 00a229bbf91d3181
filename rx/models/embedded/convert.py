"""Converts Llama safetensors to a q8_0 GGUF file, one tensor at a time and without PyTorch."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from rx.models.embedded.vocabulary import Vocabulary
from rx.models.progress import progress

Q8_0, F32 = gguf.GGMLQuantizationType.Q8_0, gguf.GGMLQuantizationType.F32
# numpy has no bfloat16, which is the upper half of a float32.
STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}
VALUES_AT_ONCE = 1 << 18


class Unconvertible(Exception):
    """Says what about the model is unsupported or damaged."""


@contextmanager
def _reading_foreign_files() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise Unconvertible(f"its files lack {error}") from error
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise Unconvertible(str(error)) from error


@dataclass(frozen=True)
class _Tensor:
    name: str
    source: LocalTensor
    rotary_heads: int | None

    @property
    def kind(self) -> gguf.GGMLQuantizationType:
        shape, block = self.source.shape, gguf.GGML_QUANT_SIZES[Q8_0][0]
        return Q8_0 if len(shape) == 2 and shape[1] % block == 0 else F32

    @property
    def byte_shape(self) -> tuple[int, ...]:
        return gguf.quant_shape_to_byte_shape(self.source.shape, self.kind)

    def converted(self) -> NDArray[np.uint8]:
        shape = self.source.shape
        rows = self.source.mmap_bytes().view(STORED_AS[self.source.dtype]).reshape(shape[0], -1)
        result = np.empty(self.byte_shape, np.uint8).reshape(shape[0], -1)
        step = max(1, VALUES_AT_ONCE // rows.shape[1])
        for start in range(0, len(rows), step):
            part = np.asarray(rows[start : start + step])
            if self.source.dtype == "BF16":
                part = (part.astype(np.uint32) << 16).view(np.float32)
            packed = gguf.quantize(part.astype(np.float32, copy=False), self.kind)
            result[start : start + step] = packed.view(np.uint8)
        if self.rotary_heads:
            # Transformers rotates a head's two halves against each other, llama.cpp its pairs.
            halves = result.reshape(self.rotary_heads, 2, -1, result.shape[1])
            result = halves.swapaxes(1, 2).reshape(result.shape)
        return result


class Conversion:
    """Creating one checks the config and the tokenizer. Only `write` needs the weights."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with _reading_foreign_files():
            config = self._config = json.loads((folder / "config.json").read_bytes())
            if config.get("model_type") != "llama":
                raise ValueError(f"its architecture is {config.get('model_type')}, not llama")
            if config.get("quantization_config"):
                raise ValueError("its weights are already quantised")
            self._heads = config["num_attention_heads"]
            self._kv_heads = config.get("num_key_value_heads") or self._heads
            self._head_size = config.get("head_dim") or config["hidden_size"] // self._heads
            rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
            self._rope_base = float(rope.get("rope_theta") or config.get("rope_theta", 10_000))
            self._rope_factors = _rope_factors(rope, self._rope_base, self._head_size)
            self._vocabulary = Vocabulary(folder, config["vocab_size"])

    def write(self, target: Path) -> None:
        with _reading_foreign_files(), closing(gguf.GGUFWriter(target, "llama")) as writer:
            tensors = list(self._tensors())
            writer.add_name(target.stem)
            self._add_dimensions(writer)
            self._vocabulary.add_to(writer)
            for tensor in tensors:
                size = int(np.prod(tensor.byte_shape))
                writer.add_tensor_info(
                    tensor.name, tensor.byte_shape, np.dtype(np.uint8), size, tensor.kind
                )
            if (factors := self._rope_factors) is not None:
                writer.add_tensor_info(
                    "rope_freqs.weight", factors.shape, factors.dtype, factors.nbytes
                )
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            total = sum(tensor.source.data_range.size for tensor in tensors)
            with progress("Converting", total) as advance:
                for tensor in tensors:
                    writer.write_tensor_data(tensor.converted())
                    advance(tensor.source.data_range.size)
            if factors is not None:
                writer.write_tensor_data(factors)

    def _add_dimensions(self, writer: gguf.GGUFWriter) -> None:
        config = self._config
        writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
        writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_vocab_size(config["vocab_size"])
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(self._heads)
        writer.add_head_count_kv(self._kv_heads)
        writer.add_key_length(self._head_size)
        writer.add_value_length(self._head_size)
        writer.add_rope_dimension_count(self._head_size)
        writer.add_rope_freq_base(self._rope_base)
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    def _tensors(self) -> Iterator[_Tensor]:
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, self._config["num_hidden_layers"])
        rotary_heads = {"q_proj": self._heads, "k_proj": self._kv_heads}
        for file in sorted(self._folder.glob("*.safetensors")):
            for original, source in SafetensorsLocal(file).tensors.items():
                if original.endswith(".inv_freq"):
                    continue
                name = names.get_name(original, try_suffixes=(".weight", ".bias"))
                if name is None or source.dtype not in STORED_AS:
                    raise ValueError(f"its tensor {original} ({source.dtype}) is unsupported")
                yield _Tensor(name, source, rotary_heads.get(original.split(".")[-2]))


def _rope_factors(rope: dict[str, Any], base: float, head_size: int) -> NDArray[np.float32] | None:
    """What each rotary frequency is divided by, in a model whose window was stretched."""
    kind = rope.get("rope_type") or rope.get("type") or "default"
    if kind == "default":
        return None
    if kind == "linear":
        return np.full(head_size // 2, rope["factor"], np.float32)
    if kind != "llama3":
        raise ValueError(f"its rope scaling, {kind}, is unsupported")
    wavelengths = 2 * np.pi * base ** (np.arange(0, head_size, 2) / head_size)
    turns = rope["original_max_position_embeddings"] / wavelengths
    kept = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [0, 1])
    return np.asarray(1 / (kept + (1 - kept) / rope["factor"]), np.float32)

"""The `[memory]` table of a config file."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rx.app.config.files import WORKSPACE_FILE
from rx.app.config.tables import Key, read_keys, texts
from rx.app.options import switch, text, whole_number
from rx.core.errors import UsageError
from rx.memory.settings import HUB_NAME, Settings

TABLE = "[memory]"  # its key in a layer, where `memory` is the option


class Recalling(NamedTuple):
    """What goals and searches draw on. Unlike `Settings`, a workspace may choose it."""

    collections: tuple[str, ...] | None = None  # all
    tokens: int = 2000


def keys(folder: Path) -> dict[str, Key]:
    """A model's relative path is meant from `folder`."""
    model = partial(_model, folder)
    count, size = partial(whole_number, least=0), partial(whole_number, least=100)
    return {
        "enabled": Key(switch, "boolean", "As `--memory`, for every goal."),
        "collections": Key(texts, "list", "Those that goals and searches draw on. Default: all."),
        "tokens": Key(size, "integer", "How much a goal is shown."),
        "backend": Key(text, "text", "The back end of a new collection."),
        "chunk_size": Key(
            size, "integer", "In characters. After a change, the next `index` cuts files anew."
        ),
        "chunk_overlap": Key(count, "integer", "In characters. Unless set, a tenth of the size."),
        "embedding_model": Key(
            model,
            "text",
            "A hub repository or a folder, with `onnx/model.onnx` and `tokenizer.json`.",
        ),
        "colbert_model": Key(model, "text", "The model of the back end `colbert`."),
        "rrf_k": Key(count, "integer", "The constant of reciprocal rank fusion, in `hybrid`."),
        "rerank": Key(switch, "boolean", "A cross-encoder orders the best 30 of `hybrid` anew."),
        "rerank_model": Key(model, "text", "One with no ONNX file needs the extra `colbert`."),
    }


def read_memory(path: Path, table: dict[str, Any]) -> dict[str, Any]:
    try:
        values = read_keys(table, keys(path.parent))
    except ValueError as error:
        raise UsageError(f"{path}: {TABLE} {error}.") from error
    if path.name == WORKSPACE_FILE and (shared := values.keys() & set(Settings._fields)):
        raise UsageError(
            f"{path}: {TABLE} `{min(shared)}` holds for all workspaces. Move it to your own config."
        )
    if size := values.get("chunk_size"):
        values.setdefault("chunk_overlap", size // 10)
    if 2 * values.get("chunk_overlap", 0) > (size or Settings().chunk_size):
        raise UsageError(f"{path}: {TABLE} `chunk_overlap` can be at most half of `chunk_size`.")
    option = {"memory": values.pop("enabled")} if "enabled" in values else {}
    return option | ({TABLE: values} if values else {})


def _model(folder: Path, value: Any) -> str:
    name = text(value)
    if name.startswith(("/", ".", "~")):
        return os.path.abspath(folder / os.path.expanduser(name))
    if not HUB_NAME.fullmatch(name):
        raise ValueError("must be a hub's OWNER/NAME, or a folder that starts with /, ./ or ~/")
    return name


def memory_settings(layers: Sequence[Mapping[str, Any]]) -> tuple[Settings, Recalling]:
    merged = {key: value for layer in layers[::-1] for key, value in layer.get(TABLE, {}).items()}
    recalling = {key: merged.pop(key) for key in Recalling._fields if key in merged}
    return Settings(**merged), Recalling(**recalling)

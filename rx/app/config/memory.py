"""The `[memory]` table of a config file."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rx.app.config.files import WORKSPACE_FILE
from rx.app.config.tables import read_keys, texts
from rx.app.options import Reader, switch, text, whole_number
from rx.core.errors import UsageError
from rx.memory.settings import HUB_NAME, Settings

TABLE = "[memory]"  # its key in a layer, where `memory` is the option


class Recalling(NamedTuple):
    """What goals and searches draw on. Unlike `Settings`, a workspace may choose it."""

    collections: tuple[str, ...] | None = None  # all
    tokens: int = 2000


def read_memory(path: Path, table: dict[str, Any]) -> dict[str, Any]:
    model = partial(_model, path.parent)
    readers: dict[str, Reader] = {
        "enabled": switch,
        "collections": texts,
        "tokens": lambda value: whole_number(value, 100),
        "backend": text,
        "chunk_size": lambda value: whole_number(value, 100),
        "chunk_overlap": lambda value: whole_number(value, 0),
        "embedding_model": model,
        "colbert_model": model,
        "rrf_k": lambda value: whole_number(value, 0),
        "rerank": switch,
        "rerank_model": model,
    }
    try:
        values = read_keys(table, readers)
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

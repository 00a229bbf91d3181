"""Reads a model's trained window and its chat template from its GGUF header.

`gguf.GGUFReader` imports numpy and decodes the whole vocabulary first, which takes seconds.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rx.core.errors import ModelUnavailable

STRING, ARRAY = 8, 9
SCALAR_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
LONGEST_KEY, LONGEST_TEMPLATE = 65_535, 1 << 20


def trained_window(path: Path) -> int | None:
    with _reading(path) as file:
        kind = _seek_value(file, b"context_length")
        return None if kind is None else _integer(file, SCALAR_SIZES[kind]) or None


def template_takes_tools(path: Path) -> bool:
    """A guess that spares loading the model: a template that never names tools ignores them."""
    with _reading(path) as file:
        if _seek_value(file, b"chat_template") != STRING:
            return False
        return b"tools" in file.read(min(_integer(file, 8), LONGEST_TEMPLATE))


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise ModelUnavailable(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, KeyError, OverflowError, RecursionError) as error:
        raise ModelUnavailable(
            f"{path} is damaged or is no GGUF file. Delete it and fetch it again."
        ) from error


def _seek_value(file: BinaryIO, name: bytes) -> int | None:
    """Moves to the value of the key `SECTION.name`, and returns its kind."""
    if file.read(4) != b"GGUF":
        raise ValueError("wrong magic number")
    file.seek(4 + 8, os.SEEK_CUR)  # The version and the number of tensors.
    for _ in range(_integer(file, 8)):
        key = file.read(min(_integer(file, 8), LONGEST_KEY))
        kind = _integer(file, 4)
        if key.partition(b".")[2] == name:
            return kind
        _skip(file, kind, 1)
    return None


def _skip(file: BinaryIO, kind: int, count: int) -> None:
    if kind == STRING:
        for _ in range(count):
            file.seek(_integer(file, 8), os.SEEK_CUR)
    elif kind == ARRAY:
        for _ in range(count):
            _skip(file, _integer(file, 4), _integer(file, 8))
    else:
        file.seek(SCALAR_SIZES[kind] * count, os.SEEK_CUR)


def _integer(file: BinaryIO, size: int) -> int:
    data = file.read(size)
    if len(data) < size:
        raise ValueError("the header is cut short")
    return int.from_bytes(data, "little")

"""Reads a JSONL log from anywhere: another machine, an editor, a pipe that was cut short."""

import io
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, reduce
from operator import or_
from pathlib import Path
from types import GenericAlias, UnionType
from typing import Any, ClassVar, Union, get_args, get_origin, get_type_hints, is_typeddict

import orjson
from pydantic import TypeAdapter, ValidationError, create_model

from rx.core.errors import UsageError
from rx.core.events import PAYLOAD_TYPES, Event, Json
from rx.core.replay import Divergence
from rx.host.text import STRAY_BYTES, sniff_encoding
from rx.stores.jsonl import refuse_newer

MAX_LINE_CHARS = 256 * 2**20
_ENVELOPE = TypeAdapter(Event)


def read_log(path: Path) -> Iterator[Event]:
    """The file's events. A damaged one raises `Divergence`; a torn last line just ends the log."""
    seq = 0
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            continue
        try:
            event = _event_of(orjson.loads(line), path)
        except ValueError as error:
            if not seq:
                raise UsageError(
                    f"{path} is not an rx log: line {number} {_fault(error)}. "
                    "Name a goal's events.jsonl, or a file saved from `rx log --json`."
                ) from error
            if isinstance(error, orjson.JSONDecodeError) and not line.endswith("\n"):
                return
            raise Divergence(seq + 1, f"line {number} {_fault(error)}") from error
        seq = event.seq
        yield event
    if not seq:
        raise UsageError(f"{path} holds no events. Name a goal's events.jsonl.")


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open("rb") as raw:
            mark, encoding = sniff_encoding(raw.peek())
            raw.read(len(mark))
            errors = "surrogateescape" if encoding == "utf-8" else "replace"
            with io.TextIOWrapper(raw, encoding, errors) as file:
                while line := file.readline(MAX_LINE_CHARS):
                    if len(line) == MAX_LINE_CHARS and not line.endswith("\n"):
                        raise UsageError(f"{path} has a line over 256 MB, so it is not an rx log.")
                    yield line if line.isascii() else line.translate(STRAY_BYTES)
    except OSError as error:
        raise UsageError(f"Could not read {path}: {error.strerror}. Check the path.") from error


@cache
def _shape(kind: Any) -> Any:
    """A type as pydantic can check it: before Python 3.12 it refuses `typing.TypedDict`."""
    if get_origin(kind) is list:
        return GenericAlias(list, _shape(get_args(kind)[0]))
    if get_origin(kind) in (Union, UnionType):
        return reduce(or_, map(_shape, get_args(kind)))
    if is_typeddict(kind):
        required = kind.__required_keys__
    elif is_dataclass(kind):
        required = {f.name for f in fields(kind) if f.default is f.default_factory is MISSING}
    else:
        return kind
    hints = {name: hint for name, hint in get_type_hints(kind).items() if hint is not ClassVar}
    members: Json = {n: (_shape(hint), ... if n in required else None) for n, hint in hints.items()}
    return create_model("Shape", **members)


def _event_of(line: Any, path: Path) -> Event:
    if not isinstance(line, dict) or not isinstance(line.get("v"), int):
        raise ValueError("is not an event")
    refuse_newer(line["v"], str(path))
    event = _ENVELOPE.validate_python({name: line[name] for name in Event._fields if name in line})
    if event.type in PAYLOAD_TYPES:
        _shape(PAYLOAD_TYPES[event.type]).model_validate(event.data, strict=True)
    return event


def _fault(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"has a wrong `{'.'.join(map(str, first['loc']))}` ({first['msg']})"
    if isinstance(error, orjson.JSONDecodeError):
        return "is too long for the memory at hand" if "memory" in error.msg else "is not JSON"
    return str(error)

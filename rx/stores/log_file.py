"""Reads a JSONL log from anywhere: another machine, an editor, a pipe that was cut short."""

import codecs
import io
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from pydantic import TypeAdapter, ValidationError

from rx.core.errors import UsageError
from rx.core.events import PAYLOAD_TYPES, Event
from rx.core.replay import Divergence
from rx.stores.jsonl import refuse_newer

MAX_LINE_CHARS = 256 * 2**20
_ENCODINGS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (b"{\0", "utf-16-le"),
    (b"\0{", "utf-16-be"),
)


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
            start = raw.peek(4)
            encoding = next((e for bom, e in _ENCODINGS if start.startswith(bom)), "utf-8-sig")
            with io.TextIOWrapper(raw, encoding, errors="replace") as file:
                while line := file.readline(MAX_LINE_CHARS):
                    if len(line) == MAX_LINE_CHARS:
                        raise UsageError(f"{path} has a line over 256 MB, so it is not an rx log.")
                    yield line
    except OSError as error:
        raise UsageError(f"Could not read {path}: {error.strerror}. Check the path.") from error


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _event_of(line: Any, path: Path) -> Event:
    if not isinstance(line, dict) or not isinstance(line.get("v"), int):
        raise ValueError("is not an event")
    refuse_newer(line["v"], str(path))
    fields = {name: line[name] for name in Event._fields if name in line}
    event: Event = _adapter(Event).validate_python(fields)
    if event.type in PAYLOAD_TYPES:
        _adapter(PAYLOAD_TYPES[event.type]).validate_json(orjson.dumps(event.data), strict=True)
    return event


def _fault(error: ValueError) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"has a wrong `{'.'.join(map(str, first['loc']))}` ({first['msg']})"
    return "is not JSON" if isinstance(error, orjson.JSONDecodeError) else str(error)

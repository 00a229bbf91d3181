"""JSON from a server: read without trust, and kept to what the log can hold unchanged."""

import json
import math
from typing import Any

import orjson

from rx.core.events import Json

MAX_DEPTH = 64
_INTEGERS = range(-(2**63), 2**63)
# Not orjson, which refuses half a surrogate pair and turns a huge integer into a float.
# Not strict, since a raw newline in a string has only one meaning.
_DECODER = json.JSONDecoder(strict=False)


def parse(text: str | bytes) -> Any:
    """Raises `ValueError` for whatever is not JSON."""
    try:
        return _DECODER.decode(text if isinstance(text, str) else text.decode(errors="replace"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def parse_or_none(text: str | bytes) -> Any:
    try:
        return parse(text)
    except ValueError:
        return None


def scrub(text: str) -> str:
    """Join the halves of surrogate pairs, and replace those that stand alone."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def why_unloggable(value: Any, depth: int = 0) -> str | None:
    if isinstance(value, str):
        return None if scrub(value) == value else "half of a surrogate pair"
    if isinstance(value, int):
        return None if value in _INTEGERS else "an integer beyond 64 bits"
    if isinstance(value, float):
        return None if math.isfinite(value) else "a number that is not finite"
    if value is None:
        return None
    if depth >= MAX_DEPTH:
        return f"more than {MAX_DEPTH} levels of nesting"
    parts = (*value, *value.values()) if isinstance(value, dict) else value
    return next(filter(None, (why_unloggable(part, depth + 1) for part in parts)), None)


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        # A goal typed in another encoding reaches Python with lone surrogates in it.
        return scrub(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 2**53 else None

"""What a tool answers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rx.core.events import Json, Status

_MASKING_MARGIN = 100_000  # far more than any secret is long


class Result(NamedTuple):
    output: str
    status: Status = "ok"
    details: Json | None = None
    blocks: Sequence[Json] = ()


class ToolError(Exception):
    """A fault that the model can act on. The message is the call's whole output."""


class Refused(ToolError):
    """The sandbox does not let a file tool use a path."""


class Cancelled(Exception):
    """A long read noticed that its call was cancelled."""


def size_text(size: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return counted(size, "byte")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def clipped(text: str, limit: int, mask: Callable[[str], str]) -> str:
    """Text from other people's code, fit for the log: masked, and at most its two ends."""
    size = len(text)
    if size > limit + 2 * _MASKING_MARGIN:  # what is cut away anyway need not be searched
        text = f"{text[: limit + _MASKING_MARGIN]}\n{text[-limit - _MASKING_MARGIN :]}"
    text = mask(text.encode("utf-8", "backslashreplace").decode())
    if len(text) <= limit:
        return text
    head, tail = text[: limit // 3], text[limit // 3 - limit :]
    return f"{head}\n[... {max(size - limit, 1):,} of {size:,} characters cut ...]\n{tail}"

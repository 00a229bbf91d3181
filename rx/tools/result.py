"""What a tool answers."""

from collections.abc import Sequence
from typing import NamedTuple

from rx.core.events import Json, Status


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

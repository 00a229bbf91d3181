"""What a scripted server answers with. A turn says nothing about the wire that carries it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Json = dict[str, Any]


@dataclass(frozen=True)
class ScriptedCall:
    name: str
    arguments: str  # JSON text, or whatever a confused model wrote
    id: str | None = None  # None: the server makes one up


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: tuple[ScriptedCall, ...] = ()
    reasoning: str = ""
    usage: tuple[int, int] | None = None  # None: about four bytes a token
    ending: Literal["whole", "cut_off", "dropped", "stalled", "error", "refused"] = "whole"
    error: str = ""
    cached: int = 0  # of the input tokens


@dataclass(frozen=True)
class HttpError:
    status: int
    body: str | bytes | Json  # a text is wrapped in the wire's error object
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Raw:
    chunks: tuple[bytes, ...]
    content_type: str | None = None


Answer = Reply | HttpError | Raw
Turn = Answer | Callable[[Json], "Turn"]


def call(name: str, /, **args: Any) -> Reply:
    return raw_call(name, json.dumps(args))


def raw_call(name: str, arguments: str, *, id: str | None = None) -> Reply:
    """A call whose arguments and ID go out exactly as given."""
    return Reply(calls=(ScriptedCall(name, arguments, id),))


def calls(*turns: Reply, text: str = "") -> Reply:
    """Several calls in one reply."""
    return Reply(text, tuple(one for turn in turns for one in turn.calls))


def reply(text: str, *, reasoning: str = "") -> Reply:
    return Reply(text, reasoning=reasoning)


def done(summary: str = "Done.", success: bool = True) -> Reply:
    return call("done", summary=summary, success=success)


def with_usage(turn: Reply, input_tokens: int, output_tokens: int, cached: int = 0) -> Reply:
    return replace(turn, usage=(input_tokens, output_tokens), cached=cached)


def cut_off(turn: Reply) -> Reply:
    """The token limit strikes half way through the turn's last call."""
    return replace(turn, ending="cut_off")


def refused(turn: Reply) -> Reply:
    """The turn streams, then a safety filter withholds it. Ollama has none."""
    return replace(turn, ending="refused")


def dropped(turn: Reply = Reply()) -> Reply:
    """The turn streams, then the connection breaks before the finish reason."""
    return replace(turn, ending="dropped")


def stall(turn: Reply = Reply()) -> Reply:
    """The turn streams, then nothing comes until the client leaves or `release()` is called."""
    return replace(turn, ending="stalled")


def stream_error(message: str, turn: Reply = Reply()) -> Reply:
    """The turn streams under HTTP 200, then an error object follows."""
    return replace(turn, ending="error", error=message)


def http_error(
    status: int, body: str | bytes | Json = "Scripted fault.", headers: Mapping[str, str] = {}
) -> HttpError:
    return HttpError(status, body, headers)


def raw(*chunks: bytes | str, content_type: str | None = None) -> Raw:
    """HTTP 200 with exactly these chunks."""
    return Raw(tuple(c.encode() if isinstance(c, str) else c for c in chunks), content_type)

"""What a client asks of a model, and what it gets."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from rx.core.events import Json, Usage

Finish = Literal["stop", "length", "tool_calls", "content_filter"]
OnPiece = Callable[[Json], None]
"""Takes a piece of the answer as it comes, in the form of a chunk's `delta`."""


class Completion(NamedTuple):
    """Checked already: each result answers a call, and each `developer` has become `system`."""

    messages: Sequence[Json]
    tools: Sequence[Json] = ()  # functions, each with a description and parameters
    tool_choice: Literal["auto", "none", "required"] | None = None
    forced_tool: str | None = None  # with `required`
    parallel_calls: bool | None = None
    response_format: Json | None = None  # never of the type `text`
    tuning: Mapping[str, object] = MappingProxyType({})  # temperature and the like
    logit_bias: Json | None = None
    stop: Sequence[str] = ()
    max_tokens: int | None = None
    effort: str | None = None

    @property
    def schema(self) -> Json | None:
        described = (self.response_format or {}).get("json_schema")
        return described and described["schema"]

    @property
    def callable_tools(self) -> list[Json]:
        offered = () if self.tool_choice == "none" else self.tools
        return [tool for tool in offered if self.forced_tool in (None, tool["name"])]

    @property
    def has_images(self) -> bool:
        return any(part["type"] == "image_url" for m in self.messages for part in parts_of(m))


class Answer(NamedTuple):
    text: str
    reasoning: str
    calls: list[Json]  # as `tool_calls` has them
    finish: Finish
    usage: Usage
    ignored: Sequence[str] = ()  # the parameters that only tune, and that the model lacks


class Unsupported(Exception):
    """The model can't honour a parameter, and without it the request would mean something else."""

    def __init__(self, param: str, message: str) -> None:
        super().__init__(message)
        self.param = param


def parts_of(message: Json) -> list[Json]:
    content = message.get("content")
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(message: Json) -> str:
    return "\n\n".join(part["text"] for part in parts_of(message) if part["type"] == "text")

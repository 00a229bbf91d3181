"""A request's body, checked. Only what is named here reaches a model."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from rx.core.events import Json
from rx.models.relay.completion import Completion
from rx.server.errors import ApiError

_TUNING = (
    *("temperature", "top_p", "top_k", "min_p", "seed", "verbosity"),
    *("frequency_penalty", "presence_penalty", "repeat_penalty", "repetition_penalty"),
)
_NO_ARGUMENTS = {"type": "object", "properties": {}}
Name = Annotated[str, Field(min_length=1, max_length=512)]
Stop = Annotated[str, Field(min_length=1, max_length=200)]
Tokens = Annotated[int, Field(ge=1, lt=2**31)]
Penalty = Annotated[float, Field(ge=-2, le=2)]


class Shape(BaseModel):
    model_config = ConfigDict(strict=True)


class TextPart(Shape):
    type: Literal["text"]
    text: str


class RefusalPart(Shape):
    type: Literal["refusal"]
    refusal: str


class Image(Shape):
    url: str = Field(pattern=r"^(data:image/[a-z+.-]+;base64,|https?://)")
    detail: Literal["auto", "low", "high"] | None = None


class ImagePart(Shape):
    type: Literal["image_url"]
    image_url: Image


class AudioPart(Shape):
    type: Literal["input_audio"]
    input_audio: dict[str, str]


class FilePart(Shape):
    type: Literal["file"]
    file: dict[str, str]


Part = Annotated[
    TextPart | RefusalPart | ImagePart | AudioPart | FilePart, Field(discriminator="type")
]


class Called(Shape):
    name: Name
    arguments: str


class ToolCall(Shape):
    id: Name
    type: Literal["function"] = "function"
    function: Called


class ChatMessage(Shape):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: list[Part] | str | None = None
    name: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None

    def as_json(self) -> Json:
        told = self.model_dump(exclude_none=True)
        if isinstance(self.content, list):
            told["content"] = [
                {"type": "text", "text": part["refusal"]} if "refusal" in part else part
                for part in told["content"]
            ]
        own = {"assistant": ("tool_calls", "reasoning_content"), "tool": ("tool_call_id",)}
        names = own.get(self.role, ("name",))
        role = "system" if self.role == "developer" else self.role
        return {"role": role, "content": told.get("content") or ""} | {
            name: told[name] for name in names if told.get(name)
        }


class Named(Shape):
    name: Name


class Function(Named):
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class Tool(Shape):
    type: Literal["function"]
    function: Function


class ForcedTool(Shape):
    type: Literal["function"]
    function: Named


class NamedSchema(Shape):
    name: str = "response"
    description: str | None = None
    schema_: dict[str, Any] = Field(alias="schema")
    strict: bool | None = None


class ResponseFormat(Shape):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(Shape):
    include_usage: bool | None = None


class ChatRequest(Shape):
    """Any other field is left out, and named in the answer's `rx.ignored`."""

    model_config = ConfigDict(extra="allow")

    model: Name
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    tools: list[Tool] | None = Field(default=None, max_length=1000)
    tool_choice: Literal["auto", "none", "required"] | ForcedTool | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    max_tokens: Tokens | None = None
    max_completion_tokens: Tokens | None = None
    stop: Stop | Annotated[list[Stop], Field(max_length=16)] | None = None
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = (
        None
    )
    verbosity: Literal["low", "medium", "high"] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    top_k: Annotated[int, Field(ge=-1, lt=2**31)] | None = None
    min_p: Annotated[float, Field(ge=0, le=1)] | None = None
    seed: Annotated[int, Field(gt=-(2**63), lt=2**63)] | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    repeat_penalty: Penalty | None = None
    repetition_penalty: Penalty | None = None
    logit_bias: dict[str, float] | None = None
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    modalities: list[Literal["text"]] | None = None

    @property
    def unknown(self) -> list[str]:
        return [name for name, value in (self.model_extra or {}).items() if value is not None]

    def completion(self) -> Completion:
        if "functions" in self.unknown:
            raise _refusal("functions", "`functions` is an old form. Send `tools`.")
        tools = [
            {"description": "", "parameters": _NO_ARGUMENTS}
            | t.function.model_dump(exclude_none=True)
            for t in self.tools or ()
        ]
        choice = self.tool_choice
        forced = choice.function.name if isinstance(choice, ForcedTool) else None
        if (forced or choice == "required") and all(forced not in (None, t["name"]) for t in tools):
            raise _refusal("tool_choice", "`tools` lacks what `tool_choice` asks for. Add it.")
        return Completion(
            list(_paired([message.as_json() for message in self.messages])),
            tools,
            "required" if isinstance(choice, ForcedTool) else choice,
            forced,
            self.parallel_tool_calls,
            self._format(),
            {name: value for name in _TUNING if (value := getattr(self, name)) is not None},
            self.logit_bias,
            [self.stop] if isinstance(self.stop, str) else self.stop or (),
            self.max_completion_tokens or self.max_tokens,
            self.reasoning_effort,
        )

    def _format(self) -> Json | None:
        if not (form := self.response_format) or form.type == "text":
            return None
        if form.type == "json_object":
            return {"type": form.type}
        if not form.json_schema:
            raise _refusal("response_format", "`response_format` lacks its `json_schema`. Add it.")
        return form.model_dump(by_alias=True, exclude_none=True)


def _paired(messages: Sequence[Json]) -> Iterator[Json]:
    """Every wire wants each call's result straight after the call."""
    unanswered: set[str] = set()
    for number, message in enumerate(messages):
        place = f"messages[{number}]"
        if message["role"] == "tool":
            if (call := message.get("tool_call_id")) not in unanswered:
                raise _refusal(place, f"{place} answers no call before it. Check `tool_call_id`.")
            unanswered.remove(call)
        elif unanswered:
            break
        else:
            unanswered = {call["id"] for call in message.get("tool_calls", ())}
        yield message
    if unanswered:
        lacking = f"The call {min(unanswered):.100} has no result"
        raise _refusal("messages", f"{lacking}. Put a `tool` message straight after it.")


def _refusal(param: str, message: str) -> ApiError:
    return ApiError(400, message, "invalid_request", param)

"""What a wire protocol supplies, and the choices that are the same on every wire."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple, Protocol

from rx.core.events import Json, ToolSpec
from rx.models.draft import Draft
from rx.models.providers import provider_named
from rx.models.spec import Spec

_ENVELOPE_TOKENS, _THINKING_ENVELOPE_TOKENS = 2048, 8192
_ENVELOPE_TEMPERATURE = 0.2  # above zero, so that a second try can differ from the first


class WireCall(NamedTuple):
    id: str
    name: str
    args: Json


class Wire(Protocol):
    route: str

    def settings(self, spec: Spec, tools: Sequence[ToolSpec]) -> Json:
        """Every field of the body that stays the same from one request to the next."""

    def constraint(self, schema: Json) -> Json:
        """The fields that hold the reply to a JSON schema."""

    def assistant(
        self, spec: Spec, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]
    ) -> Json: ...

    def result(self, call: WireCall, text: str) -> Json: ...

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        """Fill the draft with one whole reply, or raise `Failure`."""


def output_limit(spec: Spec) -> int | None:
    provider = provider_named(spec.provider)
    limit = provider.quirks.native_output_limit
    if spec.tool_mode == "envelope" and not provider.hosted:
        limit = _THINKING_ENVELOPE_TOKENS if spec.effort else _ENVELOPE_TOKENS
    if limit and spec.context_window:
        return max(1, min(limit, spec.context_window // 2))
    return limit


def sampling(spec: Spec) -> Json:
    """A model that has tool calls keeps its server's settings, which its makers chose."""
    small = spec.tool_mode == "envelope" and not provider_named(spec.provider).hosted
    return {"temperature": _ENVELOPE_TEMPERATURE} if small else {}


def function_tools(tools: Sequence[ToolSpec]) -> Json:
    return {"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {}


def returned_reasoning(blocks: Sequence[Json]) -> Json:
    """Reasoning goes back in the field that it came in."""
    return {b["field"]: b["text"] for b in blocks if b.get("type") == "reasoning"}

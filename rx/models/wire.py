"""What a wire protocol supplies, and the choices that are the same on every wire."""

import importlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from rx.core.events import Json, ToolSpec
from rx.models.draft import Draft
from rx.models.providers import Provider
from rx.models.spec import Spec, provider_of

_ENVELOPE_TOKENS, _THINKING_ENVELOPE_TOKENS = 2048, 8192
_ENVELOPE_TEMPERATURE = 0.2  # above zero, so that a second try can differ from the first
_FURTHER_ATTEMPTS_TEMPERATURE = 0.7
_THINKING_TOKENS = {"low": 2048, "medium": 8192, "high": 24576}


class WireCall(NamedTuple):
    id: str
    name: str
    args: Json
    position: int  # in its reply
    has_own_id: bool  # the model that is asked gave it this ID


class Input(NamedTuple):
    """The result of `call`, or without one, words for the model."""

    text: str
    images: Sequence[Json] = ()
    call: WireCall | None = None
    failed: bool = False


class Preamble(NamedTuple):
    system: str
    tools: Sequence[ToolSpec]
    thread: str  # the same for every request of a conversation


class Wire(Protocol):
    history_field: str

    def route(self, spec: Spec) -> tuple[str, ...]:
        """The path below the provider's address, then the pairs of the query."""

    def settings(self, spec: Spec, preamble: Preamble) -> Json:
        """Every field that stays the same from request to request; the history's start too."""

    def constraint(self, schema: Json) -> Json:
        """The fields that hold the reply to a JSON schema."""

    def reply(self, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]) -> list[Json]:
        """An earlier reply, as entries of the history."""

    def turn(self, spec: Spec, inputs: Sequence[Input]) -> list[Json]:
        """All that stands between two replies: the results, then at most one input of words."""

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        """Fill the draft with one whole reply, or raise `Failure`."""


def wire_of(provider: Provider) -> Wire:
    """Imported on demand, so that a launch pays for one protocol however many there are."""
    wire: Wire = importlib.import_module(f"rx.models.{provider.wire}").WIRE
    return wire


def output_limit(spec: Spec) -> int | None:
    provider = provider_of(spec)
    limit = provider.quirks.native_output_limit
    if spec.tool_mode == "envelope" and not provider.hosted:
        limit = _THINKING_ENVELOPE_TOKENS if spec.effort else _ENVELOPE_TOKENS
    caps = (spec.max_output_tokens, spec.context_window and max(1, spec.context_window // 2))
    return min([limit, *filter(None, caps)]) if limit else None


def thinking_budget(effort: str) -> int:
    """For the models that take a number of tokens instead of a level."""
    return _THINKING_TOKENS[effort]


def temperature(spec: Spec) -> Json:
    """A model that has tool calls keeps its server's settings, which its makers chose."""
    if spec.tool_mode != "envelope" or provider_of(spec).hosted:
        return {}
    is_first = spec.seed is None
    return {"temperature": _ENVELOPE_TEMPERATURE if is_first else _FURTHER_ATTEMPTS_TEMPERATURE}


def sampling(spec: Spec) -> Json:
    """For a protocol that has a seed. The narrowest of them takes 32 bits with a sign."""
    return temperature(spec) | ({} if spec.seed is None else {"seed": spec.seed % 2**31})


def function_tools(tools: Sequence[ToolSpec]) -> Json:
    return {"tools": [{"type": "function", "function": tool} for tool in tools]} if tools else {}


def system_message(system: str) -> list[Json]:
    return [{"role": "system", "content": system}] if system else []


def returned_reasoning(blocks: Sequence[Json]) -> Json:
    """Reasoning goes back in the field that it came in."""
    return {b["field"]: b["text"] for b in blocks if b.get("type") == "reasoning"}


def with_images_last(inputs: Sequence[Input]) -> Iterator[Input]:
    """For a protocol whose results are text alone: their images follow as the user's."""
    texts: list[str] = []
    images: list[Json] = []
    for given in inputs:
        if given.call:
            yield given._replace(images=())
            texts += [f"The image from {given.call.name}: {given.text}"] if given.images else []
        else:
            texts.append(given.text)
        images += given.images
    if texts:
        yield Input("\n\n".join(texts), images)


def data_url(image: Json) -> str:
    if "data" not in image:  # a client's, which a cloud is to fetch
        return str(image["url"])
    return f"data:{image['media_type']};base64,{image['data']}"

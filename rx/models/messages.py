"""Anthropic's Messages API."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from rx.core.events import Json
from rx.models.draft import Draft
from rx.models.failures import Failure, full_window
from rx.models.layout import call_part, laid_out, text_part, thought_part
from rx.models.proposals import propose
from rx.models.spec import Spec
from rx.models.streams import json_events
from rx.models.values import as_count, as_object, as_objects, as_text, scrub
from rx.models.wire import Input, Preamble, WireCall, output_limit, temperature, thinking_budget

_CACHED = {"cache_control": {"type": "ephemeral"}}
_LEAST_BUDGET = 1024
_THOUGHTS = ("thinking", "redacted_thinking")
_STREAMED_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


@dataclass
class _Block:
    start: Json
    pieces: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, piece: str, draft: Draft) -> None:
        if not piece:
            return
        self.pieces.setdefault(name, []).append(piece)
        if name == "text":
            draft.add_text(piece)
        elif name == "thinking":
            draft.add_reasoning(piece)
        elif name == "partial_json":
            wire_id, tool = as_text(self.start.get("id")), as_text(self.start.get("name"))
            draft.show_arguments(id(self), wire_id, tool, piece)
        else:
            draft.count(len(piece))

    def whole(self) -> Json:
        return self.start | {name: scrub("".join(pieces)) for name, pieces in self.pieces.items()}


class Messages:
    history_field = "messages"

    def route(self, spec: Spec) -> tuple[str, ...]:
        return ("/messages",)

    def settings(self, spec: Spec, preamble: Preamble) -> Json:
        limit = output_limit(spec) or _LEAST_BUDGET
        # This mark moves with the history's end. The system prompt's outlasts a compaction.
        body: Json = {"model": spec.name, "stream": True, "max_tokens": limit, **_CACHED}
        if preamble.system:
            body["system"] = [{"type": "text", "text": preamble.system, **_CACHED}]
        if preamble.tools:
            body["tools"] = [
                {
                    "name": t["name"],
                    "description": t["description"],
                    "input_schema": t["parameters"],
                }
                for t in preamble.tools
            ]
        return body | (_thinking(spec, limit) or temperature(spec))

    def constraint(self, schema: Json) -> Json:
        return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}

    def reply(self, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]) -> list[Json]:
        return [{"role": "assistant", "content": laid_out(text, calls, blocks, _text, _tool_use)}]

    def turn(self, spec: Spec, inputs: Sequence[Input]) -> list[Json]:
        content: list[Json] = []
        for given in inputs:
            parts = [_text(given.text), *map(_image, given.images)]
            if given.call:
                result = {"type": "tool_result", "tool_use_id": given.call.id}
                flag = {"is_error": True} if given.failed else {}
                parts = [{**result, **flag, "content": parts if given.images else given.text}]
            content += parts
        return [{"role": "user", "content": content}]

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        blocks: dict[int | None, _Block] = {}
        usage: Json = {}
        for event in json_events(chunks, whole="content"):
            index, delta = as_count(event.get("index")), as_object(event.get("delta"))
            match event.get("type"):
                case "message_start":
                    usage = as_object(as_object(event.get("message")).get("usage"))
                case "content_block_start":
                    blocks[index] = _started(as_object(event.get("content_block")), draft)
                case "content_block_delta" if index not in blocks:
                    raise Failure("stream", "a piece of the reply belongs to no block")
                case "content_block_delta":
                    if name := _STREAMED_FIELDS.get(as_text(delta.get("type"))):
                        blocks[index].add(name, as_text(delta.get(name)), draft)
                case "message_delta":  # its counts are totals
                    counts = as_object(event.get("usage")).items()
                    usage |= {name: count for name, count in counts if count is not None}
                    if delta.get("stop_reason"):
                        return _finish(delta, usage, blocks.values(), draft)
                case "message":  # the server did not stream
                    started = [_started(b, draft) for b in as_objects(event.get("content"))]
                    return _finish(event, as_object(event.get("usage")), started, draft)
        raise Failure("stream", "the reply ended early (no finish reason)")


def _thinking(spec: Spec, limit: int) -> Json:
    """Without an effort, the model thinks as it does by default."""
    if not (spec.effort and spec.can_think):
        return {}
    if not spec.thinks_by_budget:
        thinking = {"type": "adaptive", "display": "summarized"}
        return {"thinking": thinking, "output_config": {"effort": spec.effort}}
    budget = min(thinking_budget(spec.effort), limit * 3 // 4)
    if budget < _LEAST_BUDGET:
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _image(image: Json) -> Json:
    if "data" not in image:
        return {"type": "image", "source": {"type": "url", "url": image["url"]}}
    source = {"type": "base64", "media_type": image["media_type"], "data": image["data"]}
    return {"type": "image", "source": source}


def _tool_use(call: WireCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": call.args}


def _started(start: Json, draft: Draft) -> _Block:
    block = _Block(draft.keep(start))
    for name in ("text", "thinking"):
        block.add(name, as_text(start.get(name)), draft)
    return block


def _finish(ending: Json, usage: Json, blocks: Iterable[_Block], draft: Draft) -> None:
    fresh = as_count(usage.get("input_tokens"))
    cached = as_count(usage.get("cache_read_input_tokens")) or 0
    stored = as_count(usage.get("cache_creation_input_tokens")) or 0
    draft.set_usage(
        None if fresh is None else fresh + cached + stored,
        usage.get("output_tokens"),
        cached_tokens=cached,
        cache_write_tokens=stored,
        reasoning_tokens=as_object(usage.get("output_tokens_details")).get("thinking_tokens"),
    )
    stop = as_text(ending.get("stop_reason"))
    if stop == "refusal":
        why = as_text(as_object(ending.get("stop_details")).get("explanation"))
        raise Failure("refusal", f"the reply was withheld (refusal) {why or draft.text}")
    if stop in ("", "schema_enforcement_failed"):
        raise Failure("stream", f"the reply ended early ({stop or 'no finish reason'})")
    if stop == "model_context_window_exceeded":
        raise full_window(stop)
    draft.cut_off = stop == "max_tokens"
    _take_blocks([block.whole() for block in blocks], draft)


def _take_blocks(blocks: list[Json], draft: Draft) -> None:
    layout = []
    for block in blocks:
        if block.get("type") in _THOUGHTS:
            layout.append(thought_part(block))
        elif block.get("type") == "tool_use":
            arguments = block.get("partial_json") or block.get("input")
            draft.add_call(propose(as_text(block.get("name")), arguments, as_text(block.get("id"))))
            layout.append(call_part({}))
        elif as_text(block.get("text")).strip():  # a blank one would be refused
            layout.append(text_part(_text(block["text"])))
    if any(block.get("type") in _THOUGHTS for block in blocks):
        draft.blocks = layout


WIRE = Messages()

"""OpenAI's Responses API. Nothing is stored there, so reasoning comes back encrypted."""

from collections.abc import Collection, Iterable, Sequence

from rx.core.events import Json
from rx.models.draft import Draft
from rx.models.failures import Failure, from_error
from rx.models.layout import call_part, laid_out, text_part, thought_part
from rx.models.proposals import propose
from rx.models.spec import Spec
from rx.models.streams import json_events
from rx.models.values import as_object, as_objects, as_text, encode
from rx.models.wire import Input, Preamble, WireCall, data_url, output_limit, temperature

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class Responses:
    history_field = "input"

    def route(self, spec: Spec) -> tuple[str, ...]:
        return ("/responses",)

    def settings(self, spec: Spec, preamble: Preamble) -> Json:
        body: Json = {"model": spec.name, "stream": True, "store": False}
        body["prompt_cache_key"] = preamble.thread
        if spec.can_think:
            body["include"] = ["reasoning.encrypted_content"]
        if spec.can_think and spec.effort:
            body["reasoning"] = {"effort": spec.effort, "summary": "auto"}
        if limit := output_limit(spec):
            body["max_output_tokens"] = limit
        if preamble.system:
            body["instructions"] = preamble.system
        if preamble.tools:
            # Strict tools could have no optional argument.
            body["tools"] = [{"type": "function", **t, "strict": False} for t in preamble.tools]
        return body | temperature(spec)

    def constraint(self, schema: Json) -> Json:
        form = {"type": "json_schema", "name": "action", "schema": schema, "strict": False}
        return {"text": {"format": form}}

    def reply(self, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]) -> list[Json]:
        return laid_out(text, calls, blocks, _message, _function_call)

    def turn(self, spec: Spec, inputs: Sequence[Input]) -> list[Json]:
        return [
            {"type": "function_call_output", "call_id": given.call.id, "output": _content(given)}
            if given.call
            else {"role": "user", "content": _content(given)}
            for given in inputs
        ]

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        items: list[Json] = []
        begun: dict[str, Json] = {}
        for event in json_events(chunks, whole="output"):
            kind, delta = as_text(event.get("type")), as_text(event.get("delta"))
            match kind.removeprefix("response."):
                case "output_text.delta":
                    draft.add_text(delta)
                case "reasoning_summary_text.delta" | "reasoning_text.delta":
                    draft.add_reasoning(delta)
                case "reasoning_summary_part.added" if event.get("summary_index"):
                    draft.add_reasoning("\n\n")
                case "output_item.added":
                    item = draft.keep(as_object(event.get("item")))
                    begun[as_text(item.get("id"))] = item
                case "function_call_arguments.delta":
                    item = begun.get(key := as_text(event.get("item_id")), {})
                    wire_id, name = as_text(item.get("call_id")), as_text(item.get("name"))
                    draft.show_arguments(key, wire_id, name, delta)
                case "output_item.done":  # in `.added`, encrypted content can be partial
                    items.append(draft.keep(as_object(event.get("item"))))
            if kind in _ENDINGS or "output" in event:
                return _finish(kind, as_object(event.get("response")) or event, items, draft)
        raise Failure("stream", "the reply ended early (no finish reason)")


def _message(text: str) -> Json:
    return {"type": "message", "role": "assistant", "content": text}


def _function_call(call: WireCall) -> Json:
    arguments = encode(call.args).decode()
    return {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}


def _content(given: Input) -> str | list[Json]:
    images = [
        {"type": "input_image", "image_url": data_url(i), "detail": i.get("detail", "auto")}
        for i in given.images
    ]
    return [{"type": "input_text", "text": given.text}, *images] if images else given.text


def _finish(kind: str, response: Json, items: list[Json], draft: Draft) -> None:
    draft.set_detailed_usage(as_object(response.get("usage")), "input", "output")
    status = kind.removeprefix("response.") or as_text(response.get("status"))
    reason = as_text(as_object(response.get("incomplete_details")).get("reason"))
    if status == "failed":
        raise from_error({"error": response.get("error") or "the response failed"})
    if reason == "content_filter":
        raise Failure("refusal", f"the reply was withheld ({reason}) {draft.text}")
    items = items or as_objects(response.get("output"))
    draft.cut_off = status != "completed" or any(i.get("status") == "incomplete" for i in items)
    _take_items(items, draft)


def _take_items(items: list[Json], draft: Draft) -> None:
    layout, has_streamed = [], bool(draft.text)
    for item in items:
        match item.get("type"):
            case "reasoning":
                layout.append(thought_part(item))
            case "message":
                for part in as_objects(item.get("content")):
                    if part.get("type") == "refusal":
                        why = as_text(part.get("refusal"))
                        raise Failure("refusal", f"the model refused: {why}")
                    draft.add_text("" if has_streamed else as_text(part.get("text")))
                layout.append(text_part(item))
            case "function_call":
                layout.append(call_part(_take_call(item, draft)))
    if any(item.get("type") == "reasoning" or item.get("phase") for item in items):
        draft.blocks = layout


def _take_call(item: Json, draft: Draft) -> Json:
    """Returns the item's fields that the call alone does not give back."""
    written = item.get("arguments")
    call = propose(as_text(item.get("name")), written, as_text(item.get("call_id")))
    draft.add_call(call)
    fields = {k: v for k, v in item.items() if k not in ("type", "call_id", "name", "arguments")}
    is_sound = "fault" not in call and as_text(written).startswith("{")
    if is_sound and written != encode(call["args"]).decode():
        fields["arguments"] = written  # other spacing would be other tokens, and miss the cache
    return fields


WIRE = Responses()

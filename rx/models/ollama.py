"""Ollama's own chat API. Its OpenAI-compatible one can't set the window, and cuts silently."""

from collections.abc import Collection, Iterable, Sequence

from rx.core.events import Json
from rx.models.draft import Draft
from rx.models.failures import Failure, from_error
from rx.models.proposals import propose
from rx.models.spec import Spec
from rx.models.streams import lines, peek
from rx.models.values import as_object, as_objects, as_text, encode, parse_or_none
from rx.models.wire import (
    Input,
    Preamble,
    WireCall,
    function_tools,
    output_limit,
    returned_reasoning,
    sampling,
    system_message,
    with_images_last,
)


class OllamaChat:
    history_field = "messages"

    def route(self, spec: Spec) -> tuple[str, ...]:
        return ("/api/chat",)

    def settings(self, spec: Spec, preamble: Preamble) -> Json:
        options = {"num_ctx": spec.context_window, "num_predict": output_limit(spec)}
        body: Json = {
            "model": spec.name,
            "stream": True,
            # Otherwise an overflow drops the oldest messages, the goal among them.
            "truncate": False,
            "shift": False,
            "options": {name: value for name, value in options.items() if value} | sampling(spec),
        }
        if spec.can_think and (spec.effort or spec.tool_mode == "envelope"):
            body["think"] = spec.effort or False
        return body | function_tools(preamble.tools) | {"messages": system_message(preamble.system)}

    def constraint(self, schema: Json) -> Json:
        return {"format": schema}

    def reply(self, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]) -> list[Json]:
        message: Json = {"role": "assistant", "content": text, **returned_reasoning(blocks)}
        if calls:
            message["tool_calls"] = [
                {"id": call.id, "function": {"name": call.name, "arguments": call.args}}
                for call in calls
            ]
        return [message]

    def turn(self, spec: Spec, inputs: Sequence[Input]) -> list[Json]:
        return [_message(given) for given in with_images_last(inputs)]

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        for line in filter(bytes.strip, lines(peek(chunks)[1])):
            event = parse_or_none(line)
            if not isinstance(event, dict):
                raise Failure("stream", f"a line is not JSON: {line.decode(errors='replace')}")
            if event.get("error"):
                raise from_error(event)
            _take_message(as_object(event.get("message")), draft)
            if event.get("done") is True:
                draft.cut_off = event.get("done_reason") == "length"
                draft.set_usage(event.get("prompt_eval_count"), event.get("eval_count"))
                return
        raise Failure("stream", "the reply ended early (no finish reason)")


def _message(given: Input) -> Json:
    if call := given.call:
        naming = {"tool_name": call.name, "tool_call_id": call.id}
        return {"role": "tool", **naming, "content": given.text}
    images = {"images": [image["data"] for image in given.images]} if given.images else {}
    return {"role": "user", **images, "content": given.text}


def _take_message(message: Json, draft: Draft) -> None:
    draft.add_reasoning(as_text(message.get("thinking")), "thinking")
    draft.add_text(as_text(message.get("content")))
    for entry in as_objects(message.get("tool_calls")):
        function = as_object(entry.get("function"))
        name, wire_id = as_text(function.get("name")), as_text(entry.get("id"))
        call = propose(name, function.get("arguments"), wire_id)
        draft.add_call(call)
        draft.show("call", encode(call["args"]).decode())


WIRE = OllamaChat()

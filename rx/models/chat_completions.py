"""The Chat Completions wire, which OpenAI defined and most servers speak."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from rx.core.events import Json
from rx.models.assembly import CallAssembler
from rx.models.draft import Draft, refuse_too_many
from rx.models.failures import Failure, from_error, full_window
from rx.models.proposals import propose
from rx.models.spec import Spec, provider_of
from rx.models.streams import json_events
from rx.models.values import as_object, as_objects, as_text, encode
from rx.models.wire import (
    Input,
    Preamble,
    WireCall,
    data_url,
    function_tools,
    output_limit,
    returned_reasoning,
    sampling,
    system_message,
    with_images_last,
)

_CUT_OFF = ("length", "max_tokens")
_REFUSED = ("content_filter", "refusal", "safety")
_BROKEN = ("abort", "error", "malformed_function_call", "insufficient_system_resource")


class ChatCompletions:
    history_field = "messages"

    def route(self, spec: Spec) -> tuple[str, ...]:
        return ("/chat/completions",)

    def settings(self, spec: Spec, preamble: Preamble) -> Json:
        quirks = provider_of(spec).quirks
        body: Json = {"model": spec.name, "stream": True, "stream_options": {"include_usage": True}}
        if limit := output_limit(spec):
            body[quirks.limit_field] = limit
        if effort := spec.effort:
            nested = quirks.effort_field == "reasoning"
            body[quirks.effort_field] = {"effort": effort} if nested else effort
        quiet = spec.tool_mode == "envelope" or not quirks.thinks_unasked
        if quirks.template_switches_thinking and (effort or quiet):
            body["chat_template_kwargs"] = {"enable_thinking": bool(effort)}
        if (start := quirks.models_that_cache_on_request) and spec.name.startswith(start):
            body["cache_control"] = {"type": "ephemeral"}
        body |= sampling(spec) | function_tools(preamble.tools)
        return body | {"messages": system_message(preamble.system)}

    def constraint(self, schema: Json) -> Json:
        # llama-server ignores the flat form, with `schema` beside `type`.
        nested = {"name": "action", "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": nested}}

    def reply(self, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]) -> list[Json]:
        message: Json = {"role": "assistant", "content": text or None, **returned_reasoning(blocks)}
        extras = {b["call"]: b["content"] for b in blocks if b.get("type") == "extra_content"}
        for position, call in enumerate(calls):
            function = {"name": call.name, "arguments": encode(call.args).decode()}
            extra = {"extra_content": extras[position]} if position in extras else {}
            entry = {"id": call.id, "type": "function", "function": function, **extra}
            message.setdefault("tool_calls", []).append(entry)
        for block in blocks:
            if block.get("type") == "reasoning_details":
                message["reasoning_details"] = block["details"]
        return [message]

    def turn(self, spec: Spec, inputs: Sequence[Input]) -> list[Json]:
        return [
            {"role": "tool", "tool_call_id": given.call.id, "content": given.text}
            if given.call
            else {"role": "user", "content": _content(given)}
            for given in with_images_last(inputs)
        ]

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        assembler, finish = CallAssembler(tools), ""
        details: list[Json] = []
        try:
            for event in json_events(chunks, whole="choices"):
                if usage := as_object(event.get("usage")):
                    draft.set_detailed_usage(usage, "prompt", "completion")
                for choice in as_objects(event.get("choices"))[:1]:
                    if choice.get("error"):
                        raise from_error(choice)
                    delta = as_object(choice.get("delta") or choice.get("message"))
                    _take_delta(delta, draft, assembler, details)
                    finish = as_text(choice.get("finish_reason")).lower() or finish
        except Failure as failure:
            # After the finish reason only the token counts can be lost.
            if not (finish and failure.kind in ("stream", "timeout")):
                raise
        if finish in _REFUSED:
            raise Failure("refusal", f"the reply was withheld ({finish}) {draft.text}")
        if not finish or finish in _BROKEN:
            raise Failure("stream", f"the reply ended early ({finish or 'no finish reason'})")
        if finish == "model_length":
            raise full_window(finish)
        draft.cut_off = finish in _CUT_OFF
        if details:
            draft.blocks.append({"type": "reasoning_details", "details": details})
        for position, call in enumerate(assembler.calls()):
            draft.calls.append(propose(call.name, call.arguments, call.wire_id))
            if call.whole is not None:
                draft.count(len(encode(draft.calls[-1]["args"])))
            if call.extra:
                block = {"type": "extra_content", "call": position, "content": call.extra}
                draft.blocks.append(draft.keep(block))


def _content(given: Input) -> str | list[Json]:
    images = [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in given.images]
    return [{"type": "text", "text": given.text}, *images] if images else given.text


def _take_delta(delta: Json, draft: Draft, assembler: CallAssembler, details: list[Json]) -> None:
    # Some servers send the same reasoning under both names.
    field = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
    draft.add_reasoning(as_text(delta.get(field)), field)
    draft.add_text(_text(delta.get("content")) or as_text(delta.get("refusal")))
    for fragment in as_objects(delta.get("tool_calls")):
        call = assembler.add(fragment)
        refuse_too_many(len(assembler))
        function = as_object(fragment.get("function"))
        if piece := as_text(function.get("arguments")):
            draft.show_arguments(id(call), call.wire_id, call.name, piece)
        else:
            draft.show("call", as_text(function.get("name")))
    for detail in as_objects(delta.get("reasoning_details")):
        _add_detail(details, draft.keep(detail))


def _text(content: Any) -> str:
    return as_text(content) or "".join(as_text(part.get("text")) for part in as_objects(content))


def _add_detail(details: list[Json], piece: Json) -> None:
    """A block of reasoning streams in pieces, but its signature covers the whole."""
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(as_text(piece.get("type")))
    last = details[-1] if details else {}
    if key and all(last.get(same) == piece.get(same) for same in ("type", "index")):
        joined = as_text(last.get(key)) + as_text(piece.get(key))
        last.update({name: value for name, value in piece.items() if value}, **{key: joined})
    else:
        details.append(piece)


WIRE = ChatCompletions()

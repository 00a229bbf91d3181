"""The Chat Completions wire, which OpenAI defined and most servers speak."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from rx.core.events import Json, ToolSpec, Usage
from rx.models.assembly import CallAssembler
from rx.models.draft import Draft, refuse_too_many
from rx.models.failures import Failure, from_error
from rx.models.proposals import propose
from rx.models.providers import provider_named
from rx.models.spec import Spec
from rx.models.streams import peek, server_sent_events, whole_body
from rx.models.values import as_count, as_object, as_objects, as_text, encode, parse_or_none
from rx.models.wire import WireCall, function_tools, output_limit, returned_reasoning, sampling

# Gemini refuses a call with no signature, and documents this one for another model's calls.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_CUT_OFF = ("length", "max_tokens", "model_length")
_REFUSED = ("content_filter", "refusal", "safety")
_BROKEN = ("abort", "error", "malformed_function_call", "insufficient_system_resource")


class ChatCompletions:
    route = "/chat/completions"

    def settings(self, spec: Spec, tools: Sequence[ToolSpec]) -> Json:
        quirks = provider_named(spec.provider).quirks
        body: Json = {"model": spec.name, "stream": True, "stream_options": {"include_usage": True}}
        if limit := output_limit(spec):
            body[quirks.limit_field] = limit
        effort, restricted = spec.effort, quirks.models_without_reasoning_beside_tools
        if tools and restricted and re.match(restricted, spec.name):
            effort = effort or "none"
        if effort:
            nested = quirks.effort_field == "reasoning"
            body[quirks.effort_field] = {"effort": effort} if nested else effort
        quiet = spec.tool_mode == "envelope" or not quirks.thinks_unasked
        if quirks.template_switches_thinking and (effort or quiet):
            body["chat_template_kwargs"] = {"enable_thinking": bool(effort)}
        return body | sampling(spec) | function_tools(tools)

    def constraint(self, schema: Json) -> Json:
        # llama-server ignores the flat form, with `schema` beside `type`.
        nested = {"name": "action", "schema": schema}
        return {"response_format": {"type": "json_schema", "json_schema": nested}}

    def assistant(
        self, spec: Spec, text: str, calls: Sequence[WireCall], blocks: Sequence[Json]
    ) -> Json:
        message: Json = {"role": "assistant", "content": text or None, **returned_reasoning(blocks)}
        extras = {b["call"]: b["content"] for b in blocks if b.get("type") == "extra_content"}
        if provider_named(spec.provider).quirks.signs_calls:
            extras.setdefault(0, _UNSIGNED)
        for position, call in enumerate(calls):
            function = {"name": call.name, "arguments": encode(call.args).decode()}
            extra = {"extra_content": extras[position]} if position in extras else {}
            entry = {"id": call.id, "type": "function", "function": function, **extra}
            message.setdefault("tool_calls", []).append(entry)
        for block in blocks:
            if block.get("type") == "reasoning_details":
                message["reasoning_details"] = block["details"]
        return message

    def result(self, call: WireCall, text: str) -> Json:
        return {"role": "tool", "tool_call_id": call.id, "content": text}

    def read(self, chunks: Iterable[bytes], draft: Draft, tools: Collection[str]) -> None:
        assembler, finish = CallAssembler(tools), ""
        details: list[Json] = []
        try:
            for event in _events(chunks):
                if usage := as_object(event.get("usage")):
                    draft.usage = _usage(usage)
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
        draft.cut_off = finish in _CUT_OFF
        if details:
            draft.blocks.append({"type": "reasoning_details", "details": details})
        for position, call in enumerate(assembler.calls()):
            draft.calls.append(propose(call.name, call.arguments, call.wire_id))
            if call.whole is not None:
                draft.count(len(encode(draft.calls[-1]["args"])))
            if call.extra:
                block = {"type": "extra_content", "call": position, "content": call.extra}
                draft.blocks.append(block)


def _events(chunks: Iterable[bytes]) -> Iterator[Json]:
    opening, chunks = peek(chunks)
    if opening in (b"{", b"["):  # the server did not stream
        events: Iterable[tuple[bytes, bytes]] = [(b"", whole_body(chunks))]
    else:
        events = server_sent_events(chunks)
    for name, data in events:
        if data.strip() == b"[DONE]":
            return
        if name not in (b"", b"message", b"error") or not data.strip():
            continue
        event = parse_or_none(data)
        if name == b"error":
            raise from_error(event or {"message": data.decode(errors="replace")})
        if event is None:
            # Skipping it could drop the middle of a call, and leave the rest valid.
            raise Failure("stream", f"an event is not JSON: {data.decode(errors='replace')}")
        if not isinstance(event, dict) or event.get("error") or event.get("object") == "error":
            raise from_error(event)
        if opening == b"{" and "choices" not in event:
            raise Failure("not_api", f"this is no chat reply: {data.decode(errors='replace')}")
        yield event


def _take_delta(delta: Json, draft: Draft, assembler: CallAssembler, details: list[Json]) -> None:
    # Some servers send the same reasoning under both names.
    field = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
    draft.add_reasoning(field, as_text(delta.get(field)))
    draft.add_text(_text(delta.get("content")) or as_text(delta.get("refusal")))
    for fragment in as_objects(delta.get("tool_calls")):
        assembler.add(fragment)
        refuse_too_many(len(assembler))
        function = as_object(fragment.get("function"))
        draft.show("call", as_text(function.get("arguments")) or as_text(function.get("name")))
    for detail in as_objects(delta.get("reasoning_details")):
        draft.count(sum(len(as_text(value)) for value in detail.values()) + 1)
        _add_detail(details, detail)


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


def _usage(counts: Json) -> Usage:
    usage = Usage(
        input_tokens=as_count(counts.get("prompt_tokens")),
        output_tokens=as_count(counts.get("completion_tokens")),
    )
    if cached := as_count(as_object(counts.get("prompt_tokens_details")).get("cached_tokens")):
        usage["cached_tokens"] = cached
    return usage

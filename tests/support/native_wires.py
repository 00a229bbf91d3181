"""A scripted reply as the bytes of the Responses, Messages and Gemini protocols."""

import base64
import hashlib
import json
from collections.abc import Iterator

from tests.support.turns import Json, Reply
from tests.support.wires import Rendered, call_id, halves, parsed_arguments, sse, token_counts

_STREAM = "text/event-stream"


def typed_event(kind: str, /, **fields: object) -> bytes:
    return f"event: {kind}\n".encode() + sse({"type": kind, **fields})


def seal(*covered: object) -> str:
    """A signature that only an unchanged copy of what it covers can match."""
    digest = hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).digest()
    return base64.b64encode(digest[:18]).decode()


def thinking_seal(request: Json, earlier: list[Json], thinking: str) -> str:
    return seal(request.get("system"), request.get("tools"), earlier, thinking)


def _written_calls(turn: Reply, ids: Iterator[int]) -> Iterator[tuple[str, str, list[str]]]:
    """Each call's ID, name and pieces of arguments."""
    for call in turn.calls:
        is_cut = turn.ending == "cut_off" and call is turn.calls[-1]
        yield call_id(call, ids), call.name, halves(call.arguments)[: 1 if is_cut else 2]


def _output_items(turn: Reply, ids: Iterator[int]) -> Iterator[tuple[Json, str, list[str], Json]]:
    """Each item, with its deltas' kind, pieces and further fields."""
    if turn.reasoning:
        summary = [{"type": "summary_text", "text": turn.reasoning}]
        item = {"type": "reasoning", "id": f"rs_{next(ids)}", "summary": summary}
        item["encrypted_content"] = seal(item["id"])
        yield item, "reasoning_summary_text", halves(turn.reasoning), {"summary_index": 0}
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        item = {"type": "message", "id": f"msg_{next(ids)}", "role": "assistant"}
        item |= {"status": "completed", "content": content}
        item |= {"phase": "commentary"} if turn.calls else {}
        yield item, "output_text", halves(turn.text), {"content_index": 0, "logprobs": []}
    for wire_id, name, pieces in _written_calls(turn, ids):
        item = {"type": "function_call", "id": f"fc_{next(ids)}", "call_id": wire_id, "name": name}
        item |= {"arguments": "".join(pieces), "status": "completed"}
        yield item, "function_call_arguments", pieces, {}


def responses(turn: Reply, request: Json, size: int, ids: Iterator[int]) -> Rendered:
    events: list[bytes] = []

    def add(kind: str, /, **fields: object) -> None:
        events.append(typed_event(f"response.{kind}", sequence_number=len(events), **fields))

    response = {"id": "resp", "object": "response", "created_at": 0, "model": request["model"]}
    response |= {"output": [], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    add("created", response=response)
    for index, (item, kind, pieces, more) in enumerate(_output_items(turn, ids)):
        blanks = {"content": [], "summary": [], "arguments": "", "encrypted_content": "partial"}
        blank = {name: blanks.get(name, value) for name, value in item.items()}
        add("output_item.added", output_index=index, item=blank)
        where = {"output_index": index, "item_id": item["id"]}
        if item["type"] == "message":
            part = {"type": "output_text", "text": "", "annotations": []}
            add("content_part.added", **where, content_index=0, part=part)
        for piece in pieces:
            add(f"{kind}.delta", **where, delta=piece, **more)
        add("output_item.done", output_index=index, item=item)
        response["output"] = [*response["output"], item]
    read, written = token_counts(turn, size)
    response["usage"] = {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": turn.cached, "cache_write_tokens": 0},
        "output_tokens": written,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + written,
    }
    if turn.ending == "error":
        error = {"code": "server_error", "message": turn.error}
        add("failed", response={**response, "status": "failed", "error": error})
    elif reason := {"cut_off": "max_output_tokens", "refused": "content_filter"}.get(turn.ending):
        details = {"status": "incomplete", "incomplete_details": {"reason": reason}}
        add("incomplete", response=response | details)
    else:
        add("completed", response={**response, "status": "completed"})
    return Rendered(_STREAM, events[:-1], events[-1:])


def _content_blocks(turn: Reply, request: Json, ids: Iterator[int]) -> Iterator[list[Json]]:
    """Each block's start, then its deltas."""
    if turn.reasoning:
        signature = thinking_seal(request, request["messages"], turn.reasoning)
        yield [
            {"type": "thinking", "thinking": "", "signature": ""},
            *({"type": "thinking_delta", "thinking": half} for half in halves(turn.reasoning)),
            {"type": "signature_delta", "signature": signature},
        ]
    if turn.text:
        deltas = ({"type": "text_delta", "text": half} for half in halves(turn.text))
        yield [{"type": "text", "text": ""}, *deltas]
    for wire_id, name, pieces in _written_calls(turn, ids):
        deltas = ({"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces])
        yield [{"type": "tool_use", "id": wire_id, "name": name, "input": {}}, *deltas]


def messages(turn: Reply, request: Json, size: int, ids: Iterator[int]) -> Rendered:
    read, written = token_counts(turn, size)
    usage = {"input_tokens": read - turn.cached, "cache_read_input_tokens": turn.cached}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": request["model"]}
    message |= {"content": [], "usage": {**usage, "output_tokens": 1}}
    body = [typed_event("message_start", message=message), typed_event("ping")]
    for index, (start, *deltas) in enumerate(_content_blocks(turn, request, ids)):
        body.append(typed_event("content_block_start", index=index, content_block=start))
        body += [typed_event("content_block_delta", index=index, delta=delta) for delta in deltas]
        body.append(typed_event("content_block_stop", index=index))
    if turn.ending == "error":
        error = {"type": "api_error", "message": turn.error}
        return Rendered(_STREAM, body, [typed_event("error", error=error)])
    usual = "tool_use" if turn.calls else "end_turn"
    stop = {"stop_reason": {"cut_off": "max_tokens", "refused": "refusal"}.get(turn.ending, usual)}
    last = typed_event("message_delta", delta=stop, usage={"output_tokens": written})
    return Rendered(_STREAM, body, [last, typed_event("message_stop")])


def gemini_chunk(*parts: Json, **candidate: object) -> Json:
    return {"candidates": [{"content": {"role": "model", "parts": list(parts)}, **candidate}]}


def gemini(turn: Reply, request: Json, size: int, ids: Iterator[int]) -> Rendered:
    parts: list[Json] = [{"text": half, "thought": True} for half in halves(turn.reasoning)]
    parts += [{"text": half} for half in halves(turn.text)]
    for position, call in enumerate(turn.calls[:-1] if turn.ending == "cut_off" else turn.calls):
        function = {"name": call.name, "args": parsed_arguments(call)}
        function |= {"id": call.id} if call.id else {}
        signature = {} if position else {"thoughtSignature": seal("call")}
        parts.append({"functionCall": function, **signature})
    body = [sse(gemini_chunk(part)) for part in parts]
    if turn.ending == "error":
        error = {"code": 500, "message": turn.error, "status": "INTERNAL"}
        return Rendered(_STREAM, body, [sse({"error": error})])
    signature = {"thoughtSignature": seal("text")} if turn.reasoning and not turn.calls else {}
    finish = {"cut_off": "MAX_TOKENS", "refused": "SAFETY"}.get(turn.ending, "STOP")
    read, written = token_counts(turn, size)
    usage = {"promptTokenCount": read, "candidatesTokenCount": written}
    usage |= {"cachedContentTokenCount": turn.cached} if turn.cached else {}
    last = gemini_chunk({"text": "", **signature}, finishReason=finish)
    return Rendered(_STREAM, body, [sse({**last, "usageMetadata": usage})])

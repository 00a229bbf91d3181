"""A scripted reply as the bytes of Chat Completions and of Ollama's chat API."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tests.support.turns import Json, Reply, ScriptedCall

_CHUNK = {"id": "chat", "object": "chat.completion.chunk", "created": 0, "model": "scripted"}


class Rendered(NamedTuple):
    content_type: str
    body: list[bytes]
    ending: list[bytes]  # the finish reason and what follows it


def sse(data: Json | str) -> bytes:
    return f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def sse_delta(finish_reason: str | None = None, **delta: object) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return sse({**_CHUNK, "choices": [choice]})


def ndjson(data: Json) -> bytes:
    return json.dumps(data).encode() + b"\n"


def as_envelope(turn: Reply) -> Reply:
    """The turn as a model writes it under a schema. A reply with no call stays plain text."""
    if not turn.calls:
        return turn
    thought = f'"thought": {json.dumps(turn.text)}, ' if turn.text else ""
    actions = [f'"tool": {json.dumps(c.name)}, "args": {c.arguments}}}' for c in turn.calls]
    text = "{" + thought + ", {".join(actions)
    if len(actions) > 1:
        text = f"[{text}]"
    if turn.ending == "cut_off":
        text = text[: -2 - len(turn.calls[-1].arguments) // 2]
    return replace(turn, text=text, calls=())


def halves(text: str) -> list[str]:
    middle = len(text) // 2
    return [half for half in (text[:middle], text[middle:]) if half]


def token_counts(turn: Reply, request_bytes: int) -> tuple[int, int]:
    written = len(turn.text) + sum(len(call.arguments) for call in turn.calls)
    return turn.usage or (request_bytes // 4, written // 4 + 1)


def call_id(call: ScriptedCall, ids: Iterator[int]) -> str:
    return f"call_{next(ids)}" if call.id is None else call.id


def parsed_arguments(call: ScriptedCall) -> object:
    try:
        return json.loads(call.arguments)
    except (ValueError, RecursionError):
        return call.arguments


def chat_completions(turn: Reply, request: Json, size: int, ids: Iterator[int]) -> Rendered:
    body = [sse_delta(role="assistant")]
    body += [sse_delta(reasoning_content=half) for half in halves(turn.reasoning)]
    body += [sse_delta(content=half) for half in halves(turn.text)]
    for index, call in enumerate(turn.calls):
        head = {"index": index, "id": call_id(call, ids), "type": "function"}
        body.append(sse_delta(tool_calls=[{**head, "function": {"name": call.name}}]))
        for half in halves(call.arguments):
            body.append(sse_delta(tool_calls=[{"index": index, "function": {"arguments": half}}]))
    if turn.ending == "error":
        error = {"message": turn.error, "type": "server_error"}
        return Rendered("text/event-stream", body, [sse({"error": error})])
    finish = "tool_calls" if turn.calls else "stop"
    if turn.ending == "cut_off":
        body, finish = body[:-1] if turn.calls else body, "length"
    ending = [sse_delta("content_filter" if turn.ending == "refused" else finish)]
    if request.get("stream_options", {}).get("include_usage"):
        read, written = token_counts(turn, size)
        usage = {"prompt_tokens": read, "completion_tokens": written}
        usage |= {"prompt_tokens_details": {"cached_tokens": turn.cached}} if turn.cached else {}
        ending.append(
            sse({**_CHUNK, "choices": [], "usage": {**usage, "total_tokens": read + written}})
        )
    return Rendered("text/event-stream", body, [*ending, sse("[DONE]")])


def _ollama_line(**message: object) -> bytes:
    return ndjson({"message": {"role": "assistant", "content": "", **message}, "done": False})


def ollama_chat(turn: Reply, request: Json, size: int, ids: Iterator[int]) -> Rendered:
    body = [_ollama_line(thinking=half) for half in halves(turn.reasoning)]
    body += [_ollama_line(content=half) for half in halves(turn.text)]
    for call in turn.calls[:-1] if turn.ending == "cut_off" else turn.calls:
        function = {"name": call.name, "arguments": parsed_arguments(call)}
        body.append(_ollama_line(tool_calls=[{"id": call_id(call, ids), "function": function}]))
    read, written = token_counts(turn, size)
    last = {
        "message": {"role": "assistant", "content": ""},
        "done": True,
        "done_reason": "length" if turn.ending == "cut_off" else "stop",
        "prompt_eval_count": read,
        "eval_count": written,
    }
    ending = ndjson({"error": turn.error} if turn.ending == "error" else last)
    return Rendered("application/x-ndjson", body, [ending])

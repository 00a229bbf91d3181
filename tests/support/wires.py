"""A scripted reply as the bytes of Chat Completions and of Ollama's chat API."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from tests.support.turns import Json, Reply, ScriptedCall


class Rendered(NamedTuple):
    content_type: str
    body: list[bytes]
    ending: list[bytes]  # the finish reason and what follows it


def sse(data: Json | str) -> bytes:
    return f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def sse_delta(finish_reason: str | None = None, **delta: object) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return sse({"id": "chat", "object": "chat.completion.chunk", "choices": [choice]})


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
    return Reply(text, (), turn.reasoning, turn.usage, turn.ending, turn.error)


def _halves(text: str) -> list[str]:
    middle = len(text) // 2
    return [half for half in (text[:middle], text[middle:]) if half]


def _usage(turn: Reply, request_bytes: int) -> tuple[int, int]:
    written = len(turn.text) + sum(len(call.arguments) for call in turn.calls)
    return turn.usage or (request_bytes // 4, written // 4 + 1)


def _call_id(call: ScriptedCall, ids: Iterator[int]) -> str:
    return f"call_{next(ids)}" if call.id is None else call.id


def chat_completions(turn: Reply, request: Json, size: int, ids: Iterator[int]) -> Rendered:
    body = [sse_delta(role="assistant")]
    body += [sse_delta(reasoning_content=half) for half in _halves(turn.reasoning)]
    body += [sse_delta(content=half) for half in _halves(turn.text)]
    for index, call in enumerate(turn.calls):
        head = {"index": index, "id": _call_id(call, ids), "type": "function"}
        body.append(sse_delta(tool_calls=[{**head, "function": {"name": call.name}}]))
        for half in _halves(call.arguments):
            body.append(sse_delta(tool_calls=[{"index": index, "function": {"arguments": half}}]))
    if turn.ending == "error":
        error = {"message": turn.error, "type": "server_error"}
        return Rendered("text/event-stream", body, [sse({"error": error})])
    finish = "tool_calls" if turn.calls else "stop"
    if turn.ending == "cut_off":
        body, finish = body[:-1] if turn.calls else body, "length"
    ending = [sse_delta(finish)]
    if request.get("stream_options", {}).get("include_usage"):
        read, written = _usage(turn, size)
        usage = {"prompt_tokens": read, "completion_tokens": written}
        ending.append(sse({"choices": [], "usage": {**usage, "total_tokens": read + written}}))
    return Rendered("text/event-stream", body, [*ending, sse("[DONE]")])


def _ollama_line(**message: object) -> bytes:
    return ndjson({"message": {"role": "assistant", "content": "", **message}, "done": False})


def ollama_chat(turn: Reply, request: Json, size: int, ids: Iterator[int]) -> Rendered:
    body = [_ollama_line(thinking=half) for half in _halves(turn.reasoning)]
    body += [_ollama_line(content=half) for half in _halves(turn.text)]
    for call in turn.calls[:-1] if turn.ending == "cut_off" else turn.calls:
        try:
            arguments = json.loads(call.arguments)
        except (ValueError, RecursionError):
            arguments = call.arguments
        function = {"name": call.name, "arguments": arguments}
        body.append(_ollama_line(tool_calls=[{"id": _call_id(call, ids), "function": function}]))
    read, written = _usage(turn, size)
    last = {
        "message": {"role": "assistant", "content": ""},
        "done": True,
        "done_reason": "length" if turn.ending == "cut_off" else "stop",
        "prompt_eval_count": read,
        "eval_count": written,
    }
    ending = ndjson({"error": turn.error} if turn.ending == "error" else last)
    return Rendered("application/x-ndjson", body, [ending])

"""The scripted model of the benchmarks: one new command a step, then the end.

It runs in the benchmark's own process, which only waits while a subject is timed. Its time is part
of every step's, so its replies are written beforehand and it parses no request. It looks for the
newest output from the request's end, and only that output earns the next command.
"""

import re
import socket
import time
from typing import Any, Literal, NamedTuple

import orjson

from tests.support import native_wires, wires
from tests.support.server import MODEL, ScriptedServer, Visit
from tests.support.turns import Json, Reply, call, done, reply, with_usage

GOAL = "Run each command that comes to mind, then finish."
RAN = "ran.txt"
_MARK, _BASE = "got-", 1_000_000
_OUTPUT_START, _OUTPUT = f"{_MARK}1".encode(), re.compile(rf"{_MARK}(1\d{{6}})".encode())
_TOKENS = (100, 10)  # too few for any subject to compact its history on the server's word
_PATHS = ("/v1/chat/completions", "/v1/responses")
_STREAMS = {"chat stream": wires.chat_completions, "responses": native_wires.responses}
_ASKED = {"model": MODEL, "stream_options": {"include_usage": True}}
_NEAR_START = 1024
_WRITTEN_AHEAD = 1000
NOTES = "The agent ran one command a step, and each printed what it should. " * 6


class Dialect(NamedTuple):
    """How a model has an agent run a command, and how it says that it has finished."""

    tool: str
    argument: str
    ending: Reply
    wire: Literal["chat", "chat stream", "responses"]


RX_DIALECT = Dialect("exec", "command", done(), "chat stream")


def command(step: int, between: str = "") -> str:
    """Its output is not in its text, so only running it gives that."""
    return f"echo {step} >>{RAN}; {between}echo {_MARK}$(({_BASE} + {step}))"


def output(step: int) -> str:
    return f"{_MARK}{_BASE + step}"


def steps_told(body: bytes) -> list[int]:
    """The steps whose output a request holds."""
    return [int(number) - _BASE for number in _OUTPUT.findall(body)]


def next_turn(request: Json, steps: int) -> Reply:
    """For a server that several of rx's goals share."""
    step = len(request["messages"]) // 2 - 1  # the system prompt and the goal, then pairs
    return with_usage(call("exec", command=command(step)) if step < steps else done(), *_TOKENS)


class TimingServer(ScriptedServer):
    def __init__(self, steps: int, first_reply_s: float = 0, dialect: Dialect = RX_DIALECT) -> None:
        super().__init__(keep_bodies=False)
        self.arrivals: list[float] = []
        self.own_cpu_s: list[float] = []  # this process's, at each arrival
        self.sizes: list[int] = []
        self.last_body = b""
        self.summaries = 0
        self._steps, self._first_reply_s, self._dialect = steps, first_reply_s, dialect
        self._step: int | None = None
        ahead = (self._run(command(step)) for step in range(min(steps, _WRITTEN_AHEAD)))
        self._written = {turn: self._write(turn) for turn in (*ahead, dialect.ending)}

    def turn(self, step: int) -> Reply | None:
        """The reply to a request that holds the output of the step before. None refuses it."""
        if self._step not in (None, step - 1):
            self.rejections.append(f"the output of command {self._step} did not reach the model")
            return None
        self._step = step
        return self._run(command(step)) if step < self._steps else self._dialect.ending

    def _run(self, text: str) -> Reply:
        return call(self._dialect.tool, **{self._dialect.argument: text})

    def _answer(self, client: socket.socket, visit: Visit, body: bytes, *rest: Any) -> None:
        arrived = time.monotonic()
        if visit.method != "POST" or visit.path not in _PATHS:
            super()._answer(client, visit, body, *rest)
            return
        if self._first_reply_s and not self.arrivals:
            time.sleep(self._first_reply_s)
        if _offers_tools(body):
            self.arrivals.append(arrived)
            self.own_cpu_s.append(time.process_time())
            self.sizes.append(len(body))
            self.last_body = body
            newest = _OUTPUT.match(body, max(body.rfind(_OUTPUT_START), 0))
            answer = self.turn(int(newest[1]) - _BASE + 1 if newest else 0)
        else:
            self.summaries += 1
            answer = reply(NOTES)
        if answer is None:
            client.sendall(_whole(400, {"error": {"message": self.rejections[-1]}}))
        else:
            client.sendall(self._written.get(answer) or self._write(answer))

    def _write(self, turn: Reply) -> bytes:
        if self._dialect.wire == "chat":
            return _whole(200, _completion(turn, f"call_{next(self._ids)}"))
        stream = _STREAMS[self._dialect.wire](with_usage(turn, *_TOKENS), _ASKED, 0, self._ids)
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {stream.content_type}\r\n"
        chunks = (b"%x\r\n%b\r\n" % (len(e), e) for e in (*stream.body, *stream.ending, b""))
        return f"{head}Transfer-Encoding: chunked\r\n\r\n".encode() + b"".join(chunks)


def _offers_tools(body: bytes) -> bool:
    """They stand before the history or after it, so one look at each end spares reading it."""
    return b'"tools":' in body[:_NEAR_START] or body.rfind(b'"tools":') >= 0


def _completion(turn: Reply, call_id: str) -> Json:
    message: Json = {"role": "assistant", "content": turn.text or None}
    for made in turn.calls:
        function = {"name": made.name, "arguments": made.arguments}
        message["tool_calls"] = [{"id": call_id, "type": "function", "function": function}]
    finish = "tool_calls" if turn.calls else "stop"
    read, written = _TOKENS
    return {
        "id": f"chat_{call_id}",
        "object": "chat.completion",
        "created": 0,
        "model": MODEL,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def _whole(status: int, content: Json) -> bytes:
    body = orjson.dumps(content)
    head = f"HTTP/1.1 {status} Scripted\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body

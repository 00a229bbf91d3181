"""The scripted model of the benchmarks: one new command a step, then the end.

It runs in the benchmark's own process, which only waits while a subject is timed. Its time is part
of every step's, so it parses no history. It looks for the newest output from the request's end,
and only that output earns the next command.
"""

import re
import socket
import time
from typing import Any, NamedTuple

import orjson

from tests.support.server import MODEL, ScriptedServer, Visit
from tests.support.turns import Json, Reply, call, done, reply, with_usage

GOAL = "Run each command that comes to mind, then finish."
RAN = "ran.txt"
_MARK, _BASE = "got-", 1_000_000
_OUTPUT_START, _OUTPUT = f"{_MARK}1".encode(), re.compile(rf"{_MARK}(1\d{{6}})".encode())
_TOKENS = (100, 10)  # too few for any subject to compact its history on the server's word
_WIRES = {"/v1/chat/completions": "chat", "/v1/responses": "responses"}
_NEAR_START = 32_768
NOTES = "The agent ran one command a step, and each printed what it should. " * 6


class Dialect(NamedTuple):
    """How a model has an agent run a command, and how it says that it has finished."""

    tool: str
    argument: str
    ending: Reply


RX_DIALECT = Dialect("exec", "command", done())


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
        self._options: Json = {}
        self._step: int | None = None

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
        if visit.method != "POST" or not (wire := _WIRES.get(visit.path)):
            super()._answer(client, visit, body, *rest)
            return
        if not self._options:
            first = orjson.loads(body)
            self._options = {k: first[k] for k in first.keys() & {"stream", "stream_options"}}
            self._options["model"] = MODEL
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
        elif self._options.get("stream"):
            self._stream(client, with_usage(answer, *_TOKENS), self._options, len(body), wire)
        else:
            client.sendall(_whole(200, _completion(answer, f"call_{next(self._ids)}")))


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

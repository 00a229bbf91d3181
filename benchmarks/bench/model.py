"""The scripted model of the benchmarks: one new command a step, then the end.

It runs in the benchmark's own process, which only waits while a subject is timed.
"""

import socket
import time
from typing import Any

from tests.support.server import ScriptedServer, Visit
from tests.support.turns import Json, Reply, call, done, reply, with_usage

GOAL = "Run each command that comes to mind, then finish."
RAN = "ran.txt"
_BASE = 1_000_000


def command(step: int) -> str:
    """Its output is not in its text, so only running it gives that."""
    return f"echo {step} >>{RAN}; echo $(({_BASE} + {step}))"


def output(step: int) -> str:
    return str(_BASE + step)


def next_turn(request: Json, steps: int) -> Reply:
    is_rx = any(tool["function"]["name"] == "exec" for tool in request["tools"])
    step = len(request["messages"]) // 2 - 1  # the system prompt and the goal, then pairs
    if step < steps:
        turn = call("exec" if is_rx else "bash", command=command(step))
    else:
        turn = done() if is_rx else reply("Done.")
    return with_usage(turn, 100, 10)  # too few tokens for any subject to compact its history


class TimingServer(ScriptedServer):
    def __init__(self, steps: int, first_reply_s: float = 0) -> None:
        super().__init__(keep_bodies=False)
        self.arrivals: list[float] = []
        self.sizes: list[int] = []
        self.last_body = b""
        self._first_reply_s = first_reply_s
        self.respond = lambda request: next_turn(request, steps)

    def _answer(self, client: socket.socket, visit: Visit, body: bytes, *rest: Any) -> None:
        if visit.path.endswith("/chat/completions"):
            self.arrivals.append(time.monotonic())  # before parsing, which is the server's cost
            self.sizes.append(len(body))
            self.last_body = body
            if self._first_reply_s and len(self.arrivals) == 1:
                time.sleep(self._first_reply_s)
        super()._answer(client, visit, body, *rest)

"""How much of each request repeats the last, and whether compaction keeps a long run flat."""

import os
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

import httpx
import orjson

from benchmarks.bench import endurance, model
from benchmarks.bench.figures import Figure, require
from benchmarks.bench.trial import Settings, new_scratch, require_commands_ran, rx_subject
from benchmarks.scratch import Scratch
from rx.models.embedded.fetch import obtain
from tests.models.test_real_servers import MODEL, free_port, serving
from tests.support.server import ScriptedServer, Visit
from tests.support.turns import Json, Reply, call, done, reply, with_usage

_SMALL = 8000
_WINDOWS = (_SMALL, 32_000, 128_000)
_REPEATED = 90
_HUNG_AFTER_S = 3600  # a real model on a small CPU takes many minutes to read 200 steps
_LINE = "a line of output, as a test run or a listing would give"


def measure(settings: Settings) -> Iterator[Figure]:
    yield from (_repetition(settings, lines) for lines in (1, 8))
    young, old, span = (60, 160, 40) if settings.quick else (100, 9900, 200)
    yield from endurance.side_by_side(
        settings.rx, young, old, span, "--context-window", str(_SMALL)
    )
    yield _cache_hits(settings)


class _Server(ScriptedServer):
    """Gives one new command a step, however the conversation has been shortened."""

    def __init__(self, steps: int, lines: int, count: Callable[[Json], int] | None = None) -> None:
        super().__init__(keep_bodies=False)
        self.given = self.summaries = self.sent = self.repeated = 0
        self._steps, self._lines, self._count = steps, lines, count
        self._last_body = b""
        self.respond = self._turn

    def _answer(self, client: socket.socket, visit: Visit, body: bytes, *rest: Any) -> None:
        if visit.path.endswith("/chat/completions"):
            self.sent += len(body)
            self.repeated += _shared_prefix(body, self._last_body)
            self._last_body = body
        super()._answer(client, visit, body, *rest)

    def _turn(self, request: Json) -> Reply:
        step = self.given
        if not (request.get("tools") or request.get("response_format")):
            self.summaries += 1
            turn = reply(model.NOTES)
        else:
            self.given += 1
            command = f"{model.command(step)}; printf '{_LINE} %d\\n' {{1..{self._lines}}}"
            turn = call("exec", command=command) if step < self._steps else done()
        return with_usage(turn, self._count(request), 50) if self._count else turn


def _shared_prefix(one: bytes, other: bytes) -> int:
    low, high = 0, min(len(one), len(other))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if one[low:middle] == other[low:middle] else (low, middle - 1)
    return low


def _run(settings: Settings, server: _Server, steps: int, options: Sequence[str]) -> None:
    with server, new_scratch() as scratch:
        process = scratch.start(rx_subject(settings.rx, *options)(scratch, server.url, steps))
        with suppress(subprocess.TimeoutExpired):
            process.wait(_HUNG_AFTER_S)
        process.kill()
        require(process.wait() == 0, f"rx exited with {process.returncode}: {scratch.last_words()}")
        require(not server.rejections, f"The server rejected a request: {server.rejections[:1]}")
        require_commands_ran(scratch.workspace, steps)


def _repetition(settings: Settings, lines: int) -> Figure:
    steps, shares, summaries = 60 if settings.quick else 200, {}, []
    for window in _WINDOWS:
        server = _Server(steps, lines)
        _run(settings, server, steps, ["--context-window", str(window)])
        shares[f"window {window:,}"] = 100 * server.repeated / server.sent
        summaries.append(str(server.summaries))
    note = f"{steps} steps; includes the summariser's requests ({', '.join(summaries)})"
    name, met = f"bytes that repeat, {lines}-line outputs", min(shares.values()) >= _REPEATED
    return Figure(name, "%", shares, f"at least {_REPEATED}", met, note)


def _cache_hits(settings: Settings) -> Figure:
    name, program = "tokens that llama-server had cached", shutil.which("llama-server")
    if program is None:
        return Figure(name, "%", {}, note="not measured: llama-server is not on PATH")
    steps, read, cached = 6 if settings.quick else 200, list[int](), list[int]()
    with new_scratch() as scratch, httpx.Client(trust_env=False, timeout=None) as client:
        url = f"http://127.0.0.1:{free_port()}"

        def pass_on(request: Json) -> int:
            whole = {"model": MODEL, "messages": request["messages"], "max_tokens": 1}
            answer = client.post(f"{url}/v1/chat/completions", content=orjson.dumps(whole))
            require(answer.is_success, f"llama-server refused a request: {answer.text}")
            read.append(answer.json()["usage"]["prompt_tokens"])
            cached.append(answer.json()["timings"]["cache_n"])
            return read[-1]

        server = _Server(steps, lines=1, count=pass_on)
        with _llama_server(program, url, scratch):
            # The model's template has no tools, so only envelope mode puts the calls in its prompt.
            options = ["--context-window", str(_SMALL), "--tool-mode", "envelope"]
            _run(settings, server, steps, options)
    share = 100 * sum(cached) / sum(read)
    values = {"cached": share}
    note = (
        f"{MODEL} reads each prompt of {steps} steps and {server.summaries} summaries, and a "
        f"script picks the replies; the largest prompt took {max(read):,} of {_SMALL:,} tokens"
    )
    met = None if settings.quick else share >= _REPEATED
    return Figure(name, "%", values, f"at least {_REPEATED}", met, note)


def _llama_server(program: str, url: str, scratch: Scratch) -> AbstractContextManager[None]:
    weights = obtain(MODEL, lambda text: None).path
    command = [program, "-m", str(weights), "--port", url.rpartition(":")[2]]
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch.home)}
    return serving([*command, "-c", str(_SMALL), "-np", "1"], f"{url}/health", scratch.home, env)

"""Many streams of many running goals: is an event lost, and does a stalled client delay others?"""

import asyncio
import socket
import statistics
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
import orjson
import psutil
from websockets.asyncio.client import connect

from benchmarks.bench import model
from benchmarks.bench.figures import Figure, compared, interleaved, median_ms, require
from benchmarks.bench.serving import Server, serving
from benchmarks.bench.trial import Settings, new_scratch, require_commands_ran
from benchmarks.scratch import Scratch
from tests.support.server import ScriptedServer
from tests.support.turns import Json, Reply, call, done, with_usage

_THINKS_S = 0.5
_WITHIN_S = 240
_STALLED = 10
# The kernel buffers up to 4 MB for a socket, and only past that does a client hold a writer up.
_BULK_STEPS, _BULK_BYTES = 12, 1_000_000


class _Round(NamedTuple):
    delivered: int
    faulty: int  # streams that differ from their goal's log
    delays_s: list[float]
    memory_mb: float


def measure(settings: Settings) -> Iterator[Figure]:
    runs, goals, streams, steps = (1, 2, 4, 2) if settings.quick else (3, 20, 200, 20)
    rounds = interleaved(
        runs,
        {
            f"{_STALLED} stalled": lambda: _round(settings.rx, goals, streams, steps, _STALLED),
            "none stalled": lambda: _round(settings.rx, goals, streams, steps, 0),
        },
    )
    every = [each for several in rounds.values() for each in several]
    faulty = sum(each.faulty for each in every)
    yield Figure(
        f"{streams} streams of {goals} goals",
        "events",
        {"delivered": sum(each.delivered for each in every)},
        f"none lost; {faulty} streams differ from their log",
        not faulty,
        f"{len(every)} runs of {steps} steps a goal, half over SSE and half over WebSocket; "
        f"the server held at most {max(each.memory_mb for each in every):.0f} MB",
    )
    delays = {name: [s for each in rounds[name] for s in each.delays_s] for name in rounds}
    medians = {name: median_ms(seconds) for name, seconds in delays.items()}
    slow = (f"{1000 * statistics.quantiles(seconds, n=100)[-1]:.0f}" for seconds in delays.values())
    note = f"99th percentiles {', '.join(slow)}; the model takes {_THINKS_S} s a step"
    yield compared("from an event to its client", "ms", medians, at_most=1.2, note=note)


def _round(rx: str, goals: int, streams: int, steps: int, stalled: int) -> _Round:
    asking, go = threading.Semaphore(0), threading.Event()

    def respond(request: Json) -> Reply:
        if len(request["messages"]) == 2:
            asking.release()
            go.wait(_WITHIN_S)
        time.sleep(_THINKS_S)
        return model.next_turn(request, steps)

    with ExitStack() as stack:
        scratch = stack.enter_context(new_scratch())
        scripted = stack.enter_context(ScriptedServer(keep_bodies=False))
        stack.callback(go.set)
        options = "--base-url", scripted.url, "--max-goals", str(goals)
        server = stack.enter_context(serving(rx, scratch, *options, "--context-window", "99999999"))
        bulky = _bulky_goal(server, scratch, scripted)
        for _ in range(stalled):
            stack.enter_context(_stalled_stream(server, bulky))
        scripted.respond = respond
        ids = [_start(server, scratch, str(number)) for number in range(goals)]
        require(all(asking.acquire(timeout=_WITHIN_S) for _ in ids), "A goal did not start.")
        followed = [ids[number // 2 % goals] for number in range(streams)]
        seen, delays_s = asyncio.run(_follow(server, followed, go.set))
        memory_mb = psutil.Process(server.pid).memory_info().rss / 1e6
        for number in range(goals):
            require_commands_ran(scratch.workspace / str(number), steps)
        logs = {goal: _log_of(scratch, goal) for goal in ids}
    faulty = sum(events != logs[goal] for goal, events in zip(followed, seen, strict=True))
    return _Round(sum(map(len, seen)), faulty, delays_s, memory_mb)


def _start(server: Server, scratch: Scratch, folder: str) -> str:
    (workspace := scratch.workspace / folder).mkdir()
    answer = server.http.post("/v1/goals", json={"goal": model.GOAL, "workspace": str(workspace)})
    require(answer.is_success, f"The server refused a goal: {answer.text}")
    return str(answer.json()["id"])


def _bulky_goal(server: Server, scratch: Scratch, scripted: ScriptedServer) -> str:
    files = (
        call("write_file", path=str(n), content="words " * (_BULK_BYTES // 6))
        for n in range(_BULK_STEPS)
    )
    scripted.script(*(with_usage(turn, 100, 10) for turn in (*files, done())))
    goal = _start(server, scratch, "bulky")
    state = server.http.get(f"/v1/goals/{goal}", params={"wait": _WITHIN_S}).json()["state"]
    require(state == "done", f"The goal with the large log ended as {state}.")
    return goal


def _stalled_stream(server: Server, goal: str) -> socket.socket:
    address, client = urlsplit(server.url), socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect((address.hostname, address.port))
    target = f"/v1/goals/{goal}/events?follow=true&token={server.token}"
    client.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    require(client.recv(12).endswith(b"200"), "The stream that should stall was refused.")
    return client


async def _follow(
    server: Server, goals: list[str], begin: Callable[[], None]
) -> tuple[list[list[Json]], list[float]]:
    """The goals begin once every stream is open."""
    opened, delays_s, began = 0, list[float](), float("inf")

    async def collect(lines: AsyncIterator[str | bytes]) -> list[Json]:
        nonlocal opened, began
        events = list[Json]()
        async for line in lines:
            if not events and (opened := opened + 1) == len(goals):
                began = time.time()
                begin()
            events.append(orjson.loads(line))
            if (at := datetime.fromisoformat(events[-1]["at"]).timestamp()) > began:
                delays_s.append(time.time() - at)
        return events

    limits = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(limits=limits, timeout=_WITHIN_S, trust_env=False) as http:
        urls = [f"{server.url}/v1/goals/{goal}/events?token={server.token}" for goal in goals]
        sources = (_sse(http, url) if n % 2 else _websocket(url) for n, url in enumerate(urls))
        seen = await asyncio.wait_for(asyncio.gather(*map(collect, sources)), _WITHIN_S)
    return seen, delays_s


async def _sse(http: httpx.AsyncClient, url: str) -> AsyncIterator[str]:
    async with http.stream("GET", url) as response:
        async for line in response.aiter_lines():
            if line.startswith("data: "):
                yield line.removeprefix("data: ")


async def _websocket(url: str) -> AsyncIterator[str | bytes]:
    async with connect(url.replace("http", "ws", 1), proxy=None, open_timeout=None) as messages:
        async for message in messages:
            yield message


def _log_of(scratch: Scratch, goal: str) -> list[Json]:
    log = scratch.rx_home / "goals" / goal / "events.jsonl"
    return [orjson.loads(line) for line in log.read_bytes().splitlines()]

"""Many goals at once over a pool of NATS workers, all on this machine."""

import json
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress

from benchmarks.bench import model
from benchmarks.bench.figures import Figure, WorkNotDone, require
from benchmarks.bench.trial import (
    Settings,
    new_scratch,
    require_commands_ran,
    rx_subject,
    wait_until,
)
from benchmarks.scratch import Scratch
from tests.support.server import ScriptedServer
from tests.support.turns import Json, Reply

_WITHIN_S = 240


class StartingLine:
    """A model that answers no goal until all have asked, so that they really run at once."""

    def __init__(self, goals: int, steps: int) -> None:
        self._steps, self._barrier = steps, threading.Barrier(goals, self._note_start, _WITHIN_S)
        self.started_at = self.last_asked_at = 0.0

    def reply(self, request: Json) -> Reply:
        if len(request["messages"]) == 2:
            self._barrier.wait()
        self.last_asked_at = time.monotonic()
        return model.next_turn(request, self._steps)

    def call_off(self) -> None:
        self._barrier.abort()

    def _note_start(self) -> None:
        self.started_at = time.monotonic()


def measure(settings: Settings) -> Iterator[Figure]:
    goals, steps, sizes = (4, 3, (2,)) if settings.quick else (100, 10, (1, 2, 4))
    for workers in sizes:
        with ExitStack() as stack:
            yield _run_pool(stack, settings.rx, workers, goals, steps)


def _run_pool(stack: ExitStack, rx: str, workers: int, goals: int, steps: int) -> Figure:
    pool = f"{_start_broker(stack)}/bench"
    hosts = [_start_worker(stack, rx, pool, f"w{n}", goals) for n in range(workers)]
    runners, line = stack.enter_context(new_scratch()), StartingLine(goals, steps)
    server = stack.enter_context(ScriptedServer(keep_bodies=False))
    server.respond = line.reply
    stack.callback(line.call_off)
    launched_at, processes = time.monotonic(), []
    for goal in range(goals):
        subject = rx_subject(rx, "-q", "--worker", f"{pool}?dir={goal}")
        processes.append(_start(stack, runners, *subject(runners, server.url, steps)))

    def all_ended() -> bool:
        codes = [process.poll() for process in processes]
        require(not any(codes), f"A goal failed: {runners.last_words()}")
        return None not in codes

    wait_until(all_ended, "The goals did not all finish", runners, _WITHIN_S)
    elapsed_s = time.monotonic() - launched_at
    require(not server.rejections, f"The server rejected a request: {server.rejections[:1]}")
    spread = [0] * workers
    for goal in range(goals):
        folders = [host.workspace / str(goal) for host in hosts]
        used = [folder for folder in folders if (folder / model.RAN).exists()]
        require(len(used) == 1, f"Goal {goal} ran on {len(used)} workers.")
        require_commands_ran(used[0], steps)
        spread[folders.index(used[0])] += 1
    finished = sum(process.returncode == 0 for process in processes)
    values = {"calls a second": goals * steps / (line.last_asked_at - line.started_at)}
    note = (
        f"one run of {steps} calls a goal, timed from when all had reached the model; "
        f"{elapsed_s:.0f} s with the launches; goals a worker: {spread}"
    )
    name = f"{goals} goals, {workers} worker{'s' * (workers > 1)}"
    return Figure(name, "1/s", values, f"all finish; {finished} did", finished == goals, note)


def _start_broker(stack: ExitStack) -> str:
    scratch = stack.enter_context(new_scratch())
    program = shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")
    if program is None:
        raise WorkNotDone("The pool section needs nats-server. Install it, or name the others.")
    folder = str(scratch.workspace)
    options = ["-js", "-sd", folder, "-a", "127.0.0.1", "-p", "-1", "--ports_file_dir", folder]
    _start(stack, scratch, program, *options)

    def address() -> str:
        with suppress(StopIteration, ValueError):
            return str(json.loads(next(scratch.workspace.glob("*.ports")).read_text())["nats"][0])
        return ""

    return wait_until(address, "nats-server did not start", scratch, _WITHIN_S)


def _start_worker(stack: ExitStack, rx: str, pool: str, name: str, goals: int) -> Scratch:
    host = stack.enter_context(new_scratch())
    for goal in range(goals):
        (host.workspace / str(goal)).mkdir()
    process = _start(stack, host, rx, "worker", pool, "--name", name, "--max-goals", str(goals))

    def is_serving() -> bool:
        require(process.poll() is None, f"A worker ended: {host.last_words()}")
        return "is serving" in host.output.read_text()

    wait_until(is_serving, "A worker did not start", host, _WITHIN_S)
    return host


def _start(stack: ExitStack, scratch: Scratch, *command: str) -> subprocess.Popen[bytes]:
    process = stack.enter_context(scratch.start(command))
    stack.callback(process.kill)
    return process

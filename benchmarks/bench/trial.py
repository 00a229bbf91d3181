"""One timed run of one subject, with proof that it did the work."""

import gc
import itertools
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.bench import model
from benchmarks.bench.figures import WorkNotDone, require
from benchmarks.scratch import Scratch

T = TypeVar("T")

# Readies a scratch for the server at a URL, and gives the command for a goal of so many steps.
Subject = Callable[[Scratch, str, int], Sequence[str]]
Watcher = Callable[[subprocess.Popen[bytes]], None]

_HUNG_AFTER_S = 1800


class Settings(NamedTuple):
    rx: str
    quick: bool
    executable: str | None = None
    peers: tuple[str, ...] = ()  # none: all
    steps: tuple[int, ...] = ()  # none: the usual lengths


class Trial(NamedTuple):
    launch_s: float
    steps_s: list[float]  # from each request to the next
    sizes: list[int]
    last_body: bytes
    server_cpu_s: float  # from the first request to the last


@contextmanager
def new_scratch() -> Iterator[Scratch]:
    scratch = Scratch(Path(tempfile.mkdtemp(prefix="rx-bench-")).resolve())
    try:
        yield scratch
    finally:
        scratch.end_leftovers(grace_s=1)
        scratch.at_end.close()
        shutil.rmtree(scratch.folder)


def rx_subject(rx: str, *options: str) -> Subject:
    return lambda scratch, url, steps: (
        [rx, model.GOAL, "--base-url", url, "--max-steps", str(steps + 1), *options]
    )


def run_to_end(
    scratch: Scratch, command: Sequence[str], *, expect: int = 0, watch: Watcher | None = None
) -> tuple[float, float]:
    """When it was started, and when it ended."""
    gc.disable()  # a pause of the server would be counted against the subject
    started = time.monotonic()
    process = scratch.start(command)
    watchdog = threading.Timer(_HUNG_AFTER_S, process.kill)  # `wait` with a time-out would poll
    watchdog.start()
    try:
        if watch:
            watch(process)
        process.wait()
        ended = time.monotonic()
    finally:
        gc.enable()
        watchdog.cancel()
        process.kill()
    fault = f"{' '.join(command)} exited with {process.returncode}: {scratch.last_words()}"
    require(process.returncode == expect, fault)
    return started, ended


def wait_until(condition: Callable[[], T], fault: str, scratch: Scratch, within_s: float) -> T:
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise WorkNotDone(f"{fault} within {within_s} s: {scratch.last_words()}")
        time.sleep(0.05)
    return value


def wall_s(scratch: Scratch, command: Sequence[str], *, prints: str = "") -> float:
    scratch.output.write_bytes(b"")
    started, ended = run_to_end(scratch, command)
    require(prints in scratch.output.read_text(), f"{' '.join(command)} did not print {prints!r}")
    return ended - started


def converse(
    scratch: Scratch,
    subject: Subject,
    steps: int,
    *,
    first_reply_s: float = 0,
    watch: Watcher | None = None,
    dialect: model.Dialect = model.RX_DIALECT,
) -> Trial:
    """Run a subject until the model has had the results of all its commands."""
    with model.TimingServer(steps, first_reply_s, dialect) as server:
        try:
            started, _ = run_to_end(scratch, subject(scratch, server.url, steps), watch=watch)
        finally:
            require(not server.rejections, f"The server refused a request: {server.rejections[:1]}")
    require(server.arrivals, "The model was never asked.")
    told = model.steps_told(server.last_body)
    require(told == list(range(steps)), "The model was not given each command's output.")
    gaps = [after - before for before, after in itertools.pairwise(server.arrivals)]
    cpu_s = server.own_cpu_s[-1] - server.own_cpu_s[0]
    return Trial(server.arrivals[0] - started, gaps, server.sizes, server.last_body, cpu_s)


def run_goal(
    subject: Subject,
    steps: int,
    *,
    first_reply_s: float = 0,
    watch: Callable[[Scratch, subprocess.Popen[bytes]], None] | None = None,
    dialect: model.Dialect = model.RX_DIALECT,
) -> Trial:
    with new_scratch() as scratch:
        watcher = partial(watch, scratch) if watch else None
        trial = converse(
            scratch, subject, steps, first_reply_s=first_reply_s, watch=watcher, dialect=dialect
        )
        require_commands_ran(scratch.workspace, steps)
    require(len(trial.steps_s) == steps, f"{steps} steps took {len(trial.sizes)} requests.")
    return trial


def commands_started(workspace: Path) -> list[int]:
    record = workspace / model.RAN
    return list(map(int, record.read_text().split())) if record.exists() else []


def require_commands_ran(workspace: Path, steps: int) -> None:
    ran, wanted = commands_started(workspace), list(range(steps))
    require(ran == wanted, f"Of {steps} commands, not each ran exactly once: {len(ran)} ran.")

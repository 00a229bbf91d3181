"""What the local worker costs, over running tools in rx's own process."""

import socket
import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.bench.figures import Figure, compared, interleaved, median_ms, require
from benchmarks.bench.trial import Settings, new_scratch, run_goal, rx_subject
from rx.workers import protocol

_ADDED_MS = 2
_THINKING_S = 0.5


def measure(settings: Settings) -> Iterator[Figure]:
    steps, runs = (10, 1) if settings.quick else (200, 7)
    subjects = {where: rx_subject(settings.rx, "--worker", where) for where in ("local", "inline")}

    trials = interleaved(runs, {n: partial(run_goal, s, steps) for n, s in subjects.items()})
    step = {n: median_ms(statistics.median(t.steps_s) for t in trials[n]) for n in trials}
    added = step["local"] - step["inline"]
    target = f"at most {_ADDED_MS} added"
    yield Figure("a step with one call", "ms", {"added": added, **step}, target, added <= _ADDED_MS)

    thinking = {n: partial(run_goal, s, 1, first_reply_s=_THINKING_S) for n, s in subjects.items()}
    trials = interleaved(runs, thinking)
    launch = {n: median_ms(t.launch_s for t in trials[n]) for n in trials}
    yield Figure("launch to first request", "ms", launch)
    first = {n: median_ms(t.launch_s + t.steps_s[0] for t in trials[n]) for n in trials}
    values = {"delay": first["local"] - first["inline"], "its start": _start_ms(settings, runs)}
    note = (
        "delay: how much later than inline the first result reaches a model whose first reply "
        f"takes {_THINKING_S} s; with no overlap it would equal the start"
    )
    yield compared("the worker's start is hidden", "ms", values, at_most=1 / 2, note=note)


def _start_ms(settings: Settings, runs: int) -> float:
    return median_ms(_start_s(settings.rx) for _ in range(runs))


def _start_s(rx: str) -> float:
    """From a worker's launch to its first answer."""
    ours, theirs = socket.socketpair()
    with new_scratch() as scratch, ours:
        (spool := scratch.folder / "spool").mkdir()
        opening = {"v": protocol.VERSION, "key": "local", "workspace": str(scratch.workspace)}
        ours.sendall(protocol.encode({"type": "open", **opening}))
        started = time.monotonic()
        with theirs:
            worker = scratch.start([rx, "_worker", str(spool)], stdin=theirs.fileno())
        with ours.makefile("rb") as answers:
            answer, ended = answers.readline(), time.monotonic()
        ours.close()
        worker.wait()
        require(b'"opened"' in answer, f"The worker did not start: {scratch.last_words()}")
    return ended - started

"""A goal of 10,000 steps with rx's defaults: time and disk linear, memory flat."""

import queue
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial

import psutil

from benchmarks.bench import memory, model, store
from benchmarks.bench.figures import Figure, WorkNotDone, compared, interleaved, require
from benchmarks.bench.trial import Settings, new_scratch, require_commands_ran, rx_subject
from tests.support.turns import Reply

_FLAT, _STEPS_A_TURN = 1.2, 20


def measure(settings: Settings) -> Iterator[Figure]:
    # Both spans start after the first compaction, before which requests are shorter.
    young, old, span = (20, 40, 20) if settings.quick else (2000, 8000, 2000)
    yield from side_by_side(settings.rx, young, old, span)


def side_by_side(rx: str, young: int, old: int, span: int, *options: str) -> Iterator[Figure]:
    """Bring two goals to these ages. They then take turns, so that the machine's drift cancels."""
    with ExitStack() as stack:
        goals = {}
        for age in (old, young):
            goal = goals[f"steps {age:,} to {age + span:,}"] = _Goal(stack, rx, age + span, options)
            goal.advance(age)
        turns = interleaved(span // _STEPS_A_TURN, {n: partial(_turn, g) for n, g in goals.items()})
        disk = {f"{goal.steps:,} steps": goal.finish() for goal in goals.values()}
    times = {name: sum(s for s, _ in taken) / span * 1000 for name, taken in turns.items()}
    summaries = " and ".join(f"{goal.server.summaries:,}" for goal in goals.values())
    note = (
        f"means, compactions included; two goals take turns of {_STEPS_A_TURN} steps, with "
        f"{' '.join(options) or 'the default window'} and {summaries} summaries"
    )
    yield compared("a step stays flat", "ms", times, at_most=_FLAT, note=note)
    yield compared("disk a step stays flat", "KB", disk, at_most=1.1)
    peaks = {name: max(rss for _, rss in taken) / 1e6 for name, taken in turns.items()}
    note = "the most that all processes had resident after a turn"
    yield compared("memory stays flat", "MB", peaks, at_most=_FLAT, note=note)


class _HoldingServer(model.TimingServer):
    """Keeps the request at a given step waiting, until it is told the next step to hold."""

    def __init__(self, steps: int) -> None:
        super().__init__(steps)
        self.holds, self.reached = queue.SimpleQueue[int](), queue.SimpleQueue[float]()
        self._hold = 0

    def turn(self, step: int) -> Reply | None:
        if step == self._hold:
            self.reached.put(self.arrivals[-1])
            self._hold = self.holds.get()
        return super().turn(step)


class _Goal:
    def __init__(self, stack: ExitStack, rx: str, steps: int, options: tuple[str, ...]) -> None:
        self.steps, self._step = steps, 0
        self.server = stack.enter_context(_HoldingServer(steps))
        self.scratch = stack.enter_context(new_scratch())
        command = rx_subject(rx, *options)(self.scratch, self.server.url, steps)
        self._process = self.scratch.start(command)
        self._held()

    def advance(self, steps: int) -> float:
        """Returns the seconds that they took."""
        self._step += steps
        started = time.monotonic()
        self.server.holds.put(self._step)
        return self._held() - started

    def finish(self) -> float:
        """Returns the KB of disk that a step took."""
        self.server.holds.put(-1)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(60)
        require(self._process.returncode == 0, f"rx did not finish: {self.scratch.last_words()}")
        require_commands_ran(self.scratch.workspace, self.steps)
        self.scratch.end_leftovers(grace_s=1)
        return store.kb_a_step(self.scratch, self.steps)

    def _held(self) -> float:
        while True:
            with suppress(queue.Empty):
                return self.server.reached.get(timeout=1)
            if self._process.poll() is not None:
                raise WorkNotDone(f"rx ended before step {self._step}: {self.scratch.last_words()}")


def _turn(goal: _Goal) -> tuple[float, int]:
    seconds = goal.advance(_STEPS_A_TURN)
    return seconds, memory.total(filter(goal.scratch.owns, psutil.process_iter())).rss

"""rx beside pi: launch, step, memory and the first request."""

import statistics
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.bench import bare_client, bare_loop, memory, pi
from benchmarks.bench.figures import Figure, compared, interleaved, median_ms
from benchmarks.bench.snapshots import among
from benchmarks.bench.trial import (
    Settings,
    Subject,
    Trial,
    converse,
    new_scratch,
    run_goal,
    rx_subject,
)
from benchmarks.scratch import Scratch

_RUNS_BY_STEPS, _QUICK_RUNS_BY_STEPS = {20: 7, 200: 3, 1000: 3}, {5: 1, 30: 1}
_FIRST_REQUEST_BYTES = 4000


def measure(settings: Settings) -> Iterator[Figure]:
    peer = settings.pi or pi.install()
    subjects = {"rx": rx_subject(settings.rx), f"pi {pi.version(peer)}": pi.subject(peer)}
    runs_by_steps = _QUICK_RUNS_BY_STEPS if settings.quick else _RUNS_BY_STEPS
    timed = subjects | {"bare loop": _bare_loop}
    for subject in timed.values():
        run_goal(subject, 1)  # fills the page cache
    by_steps = {
        steps: interleaved(runs, {n: partial(run_goal, s, steps) for n, s in timed.items()})
        for steps, runs in runs_by_steps.items()
    }
    every = {name: [t for runs in by_steps.values() for t in runs[name]] for name in subjects}

    launches = {name: median_ms(t.launch_s for t in trials) for name, trials in every.items()}
    note = "every run starts with an empty home, so rx also creates its store"
    yield compared("launch to first request", "ms", launches, at_most=1 / 3, note=note)
    for steps, runs in by_steps.items():
        means = {name: median_ms(statistics.mean(t.steps_s) for t in runs[name]) for name in runs}
        yield compared(f"a step, over {steps:,} steps", "ms", means, at_most=1 / 2)
    steps = sorted(by_steps)[1]
    busy = {name: partial(run_goal, among(1000, s), steps) for name, s in subjects.items()}
    runs = interleaved(runs_by_steps[steps], busy)
    means = {name: median_ms(statistics.mean(t.steps_s) for t in runs[name]) for name in runs}
    yield compared(f"the same over {steps}, among 1,000 files", "ms", means, at_most=1 / 2)
    yield _growth(by_steps[max(by_steps)]["rx"])
    yield from _memory(subjects, sorted(by_steps)[1], runs=1 if settings.quick else 3)
    first = {name: float(max(t.sizes[0] for t in trials)) for name, trials in every.items()}
    target, met = f"rx under {_FIRST_REQUEST_BYTES:,}", first["rx"] < _FIRST_REQUEST_BYTES
    yield Figure("first request", "bytes", first, target, met)


def _bare_loop(scratch: Scratch, url: str, steps: int) -> list[str]:
    return [sys.executable, "-P", bare_loop.__file__, url]


def _growth(long_runs: list[Trial]) -> Figure:
    """Medians within one run: the means above hold a first step's one-off costs."""
    steps = len(long_runs[0].steps_s)
    window = max(steps // 10, 1)
    runs = {"rx": long_runs, "bare client": [_resend(trial) for trial in long_runs]}
    early, late = (
        {name: [statistics.median(t.steps_s[part]) for t in runs[name]] for name in runs}
        for part in (slice(window), slice(-window, None))
    )
    growth = {
        name: median_ms(b - a for a, b in zip(early[name], late[name], strict=True))
        for name in runs
    }
    spans = (f"{n} {median_ms(early[n]):.2f} to {median_ms(late[n]):.2f} ms" for n in runs)
    note = f"median step of the first {window} and the last {window}: {', '.join(spans)}"
    return compared(f"a step's growth over {steps:,} steps", "ms", growth, at_most=1, note=note)


def _resend(trial: Trial) -> Trial:
    def command(scratch: Scratch, url: str, steps: int) -> list[str]:
        (body := scratch.folder / "body.json").write_bytes(trial.last_body)
        return [sys.executable, "-P", bare_client.__file__, url, str(body), *map(str, trial.sizes)]

    with new_scratch() as scratch:
        return converse(scratch, command, len(trial.steps_s))


def _memory(subjects: dict[str, Subject], steps: int, runs: int) -> Iterator[Figure]:
    peaks = interleaved(runs, {n: partial(memory.peak_of, s, steps) for n, s in subjects.items()})
    sampled = f"all processes, sampled every {memory.INTERVAL_S * 1000:.0f} ms in untimed runs"
    for kind, shared in (("rss", "once a process"), ("pss", "in shares")):
        sizes = {n: statistics.median(getattr(p, kind) for p in peaks[n]) / 1e6 for n in peaks}
        if all(sizes.values()):
            name = f"peak {kind.upper()}, {steps:,} steps"
            note = f"{sampled}; shared pages count {shared}"
            yield compared(name, "MB", sizes, at_most=1 / 2, note=note)

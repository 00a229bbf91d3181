"""`rx --version` against Python doing nothing."""

import sys
from collections.abc import Iterator

from benchmarks.bench.figures import Figure, compared, interleaved, median_ms
from benchmarks.bench.trial import Settings, new_scratch, wall_s


def measure(settings: Settings) -> Iterator[Figure]:
    with new_scratch() as scratch:
        trials = {
            "rx": lambda: wall_s(scratch, [settings.rx, "--version"], prints="rx "),
            "bare Python": lambda: wall_s(scratch, [sys.executable, "-c", "pass"]),
        }
        times = interleaved(3 if settings.quick else 41, trials)
    yield compared("rx --version", "ms", {n: median_ms(t) for n, t in times.items()}, at_most=3)

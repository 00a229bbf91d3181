"""The commands that run no goal, against Python doing nothing."""

import os
import sys
from collections.abc import Iterator
from functools import partial

from benchmarks.bench.agents import rx
from benchmarks.bench.figures import Figure, compared, interleaved, median_ms
from benchmarks.bench.trial import Settings, converse, new_scratch, rx_subject, wall_s

_BARE, _GOAL = "bare Python", "to-be-listed"
# What each must print, and how many bare starts it may take.
_COMMANDS = {"--version": ("rx ", 3), "--help": ("resume", 8), "ls": (_GOAL, 8)}


def measure(settings: Settings) -> Iterator[Figure]:
    # Not the checkout's .venv, whose start-up files would slow the bare Python too.
    files = None if settings.quick else rx.installed(settings.rx).files
    python = os.fspath(files / "bin/python") if files else sys.executable
    programs = {"rx": os.fspath(files / "bin/rx") if files else settings.rx}
    if settings.executable:
        programs["rx executable"] = settings.executable
    with new_scratch() as scratch:
        converse(scratch, rx_subject(settings.rx, "--id", _GOAL), 1)
        scratch.end_leftovers(grace_s=1)
        trials = {
            (name, argument): partial(wall_s, scratch, [program, argument], prints=prints)
            for name, program in programs.items()
            for argument, (prints, _) in _COMMANDS.items()
        }
        trials[_BARE, ""] = partial(wall_s, scratch, [python, "-c", "pass"])
        times = interleaved(1 if settings.quick else 41, trials)
    bare = median_ms(times.pop((_BARE, "")))
    for (name, argument), seconds in times.items():
        values = {name: median_ms(seconds), _BARE: bare}
        yield compared(f"{name} {argument}", "ms", values, at_most=_COMMANDS[argument][1])

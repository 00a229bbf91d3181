"""What snapshots add to a step that changes one file, beside git on the same tree."""

import os
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

from benchmarks.bench import model
from benchmarks.bench.figures import Figure, interleaved, median_ms, require
from benchmarks.bench.trial import (
    Settings,
    Subject,
    converse,
    new_scratch,
    require_commands_ran,
    rx_subject,
    wall_s,
)
from benchmarks.scratch import Scratch
from rx.snapshots.objects import FILE_NAME, Objects
from rx.snapshots.scanning import Scanner
from rx.snapshots.trees import Trees

_MOST_MS = {1000: 15, 50_000: 400}
_FILES_A_FOLDER, _THINKING_S = 20, 2.0


def fill(workspace: Path, files: int) -> None:
    """Text of about 2 KB a file, in folders two deep."""
    random = Random(0)
    words = [random.randbytes(3).hex() for _ in range(2000)]
    for number in range(files):
        folder = workspace / f"p{number // 1000}" / f"m{number // _FILES_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.py").write_text(" ".join(random.choices(words, k=300)))


def among(files: int, subject: Subject) -> Subject:
    def command(scratch: Scratch, url: str, steps: int) -> Sequence[str]:
        fill(scratch.workspace, files)
        return subject(scratch, url, steps)

    return command


def measure(settings: Settings) -> Iterator[Figure]:
    steps, runs = (4, 1) if settings.quick else (60, 3)
    for files, most_ms in {300: 15}.items() if settings.quick else _MOST_MS.items():
        with new_scratch() as scratch:
            fill(scratch.workspace, files)
            yield from _first_snapshot(scratch, settings, files)
            stored = _stored_bytes(scratch)
            ways = {
                "on": partial(_step_s, scratch, settings, steps),
                "off": partial(_step_s, scratch, settings, steps, "--no-snapshots"),
                "git": partial(_git_s, scratch, steps // 4),
            }
            ms = {way: median_ms(times) for way, times in interleaved(runs, ways).items()}
            added = ms["on"] - ms["off"]
            values = {"added": added, "git": ms["git"], "the whole step": ms["on"]}
            target = f"at most {most_ms} added, and twice git"
            met = added <= min(most_ms, 2 * ms["git"])
            yield Figure(f"a step among {files:,} files", "ms", values, target, met)
            grown = (_stored_bytes(scratch) - stored) / steps  # later runs repeat the first's trees
            yield Figure("  its disk", "KB", {"a step": grown / 1000, "at first": stored / 1000})
            note = "two looks at every file, as on macOS or a network file system; in one process"
            unwatched = {"added": median_ms(_unwatched_s(scratch, steps // 4))}
            yield Figure("  without inotify", "ms", unwatched, note=note)


def _first_snapshot(scratch: Scratch, settings: Settings, files: int) -> Iterator[Figure]:
    thinking_s, waits = 0.2 if settings.quick else _THINKING_S, {}
    for name in ("first goal", "next goal"):
        trial = converse(scratch, rx_subject(settings.rx), 1, first_reply_s=thinking_s)
        waits[name] = (trial.steps_s[0] - thinking_s) * 1000
    note = f"what is left of the first step, after a first reply that takes {thinking_s:g} s"
    yield Figure(f"the first snapshot of {files:,} files", "ms", waits, note=note)


def _step_s(scratch: Scratch, settings: Settings, steps: int, *flags: str) -> float:
    (scratch.workspace / model.RAN).unlink()
    trial = converse(scratch, rx_subject(settings.rx, *flags), steps)
    require_commands_ran(scratch.workspace, steps)
    if not flags:
        wall_s(scratch, [settings.rx, "diff", "--from", str(steps - 1)], prints=f"+{steps - 1}\n")
    return statistics.median(trial.steps_s)


def _change_a_file(scratch: Scratch) -> None:
    with (scratch.workspace / model.RAN).open("a") as file:
        file.write("more\n")


def _git_s(scratch: Scratch, rounds: int) -> float:
    """With its repository outside the workspace, so that rx sees the same tree."""
    where = {"GIT_DIR": str(scratch.folder / "git"), "GIT_WORK_TREE": str(scratch.workspace)}
    git = partial(subprocess.check_output, cwd=scratch.workspace, env=scratch.env | where)
    git(["git", "init", "-q"])
    git(["git", "add", "-A"])
    times, trees = [], set()
    for _ in range(rounds):
        _change_a_file(scratch)
        started = time.monotonic()
        git(["git", "add", "-A"])
        trees.add(git(["git", "write-tree"]))
        times.append(time.monotonic() - started)
    require(len(trees) == rounds, "git missed a change.")
    return statistics.median(times)


def _unwatched_s(scratch: Scratch, rounds: int) -> Iterator[float]:
    with closing(Objects(scratch.rx_home)) as objects:
        scanner = Scanner(Trees(objects), os.fspath(scratch.workspace), "bench")
        scanner.take()
        for _ in range(rounds):
            started = time.monotonic()
            before = scanner.take()
            _change_a_file(scratch)
            require(scanner.take() != before, "A snapshot missed a change.")
            yield time.monotonic() - started


def _stored_bytes(scratch: Scratch) -> float:
    with closing(sqlite3.connect(scratch.rx_home / FILE_NAME)) as db:
        return float(
            db.execute("SELECT total(length(id) + length(data)) FROM objects").fetchone()[0]
        )

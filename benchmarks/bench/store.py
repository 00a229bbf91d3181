"""What a long goal and many goals cost: disk, resuming and listing."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from benchmarks.bench import model, offline_rx
from benchmarks.bench.figures import Figure, compared, interleaved, median_ms, require
from benchmarks.bench.trial import (
    Settings,
    converse,
    new_scratch,
    require_commands_ran,
    run_to_end,
    rx_subject,
    wall_s,
)
from benchmarks.scratch import ROOT, Scratch
from rx.stores.sqlite import SqliteStore

_ID = "long"
_DISK_KB = 5
_STOPPED_AT_LIMIT = 3
_OFFLINE = "the goals were run by this checkout's rx, with the model in its process: no HTTP"


def measure(settings: Settings) -> Iterator[Figure]:
    short, long, longest = (5, 20, 60) if settings.quick else (100, 1000, 10_000)
    with ExitStack() as stack:
        goals = {steps: stack.enter_context(new_scratch()) for steps in (short, long, longest)}
        for steps, scratch in goals.items():
            _run_offline(scratch, steps)
        yield from _disk({steps: goals[steps] for steps in (longest, short)})
        yield from _resuming(settings, {steps: goals[steps] for steps in (long, longest)})
    yield _listing(settings, many=100 if settings.quick else 10_000)


def _run_offline(scratch: Scratch, steps: int) -> None:
    scratch.env["PYTHONPATH"] = str(ROOT)
    with model.TimingServer(steps) as server:  # rx still asks it what it serves
        options = ["--id", _ID, "--base-url", server.url, "--max-steps", str(steps), "-q"]
        options += ["--context-window", str(10**8)]  # the script counts steps by the messages
        command = [sys.executable, "-P", "-m", offline_rx.__name__, model.GOAL, *options]
        run_to_end(scratch, command, expect=_STOPPED_AT_LIMIT)
    require_commands_ran(scratch.workspace, steps)


def kb_a_step(scratch: Scratch, steps: int) -> float:
    paths = [scratch.rx_home, *scratch.rx_home.rglob("*")]
    allocated = sum(path.lstat().st_blocks * 512 for path in paths)
    printed = sum(len(model.output(step)) + 1 for step in range(steps))
    return (allocated - printed) / steps / 1000


def _disk(goals: dict[int, Scratch]) -> Iterator[Figure]:
    sizes = {f"{steps:,} steps": kb_a_step(scratch, steps) for steps, scratch in goals.items()}
    note = f"allocated blocks under RX_HOME, less the tools' output; {_OFFLINE}"
    met = max(sizes.values()) <= _DISK_KB
    yield Figure("disk a step", "KB", sizes, f"at most {_DISK_KB}", met, note)
    yield compared("disk a step stays flat", "KB", sizes, at_most=1.1)


def _resuming(settings: Settings, goals: dict[int, Scratch]) -> Iterator[Figure]:
    trials = {steps: partial(_resume_s, settings.rx, goal, steps) for steps, goal in goals.items()}
    long, longest = goals
    trials[0] = partial(_launch_s, settings.rx, goals[long])
    times = {n: median_ms(t) for n, t in interleaved(1 if settings.quick else 7, trials).items()}
    values = {"resume": times[long], "a launch": times[0]}
    yield compared(f"resume to first request, {long:,} steps", "ms", values, at_most=2)
    yield Figure(f"resume to first request, {longest:,} steps", "ms", {"resume": times[longest]})
    each = {f"{n:,} steps": (times[n] - times[0]) / n * 1000 for n in (longest, long)}
    note = "the time beyond a launch, a logged step; quadratic growth would give "
    note += f"{longest // long}x"
    figure = compared("resuming grows linearly", "us", each, at_most=1.5, note=note)
    lost_in_noise = min(each.values()) <= 0
    yield (
        figure._replace(met=None, note="too small to tell from noise") if lost_in_noise else figure
    )


def _launch_s(rx: str, goal: Scratch) -> float:
    """Beside the same store: creating one would make a launch dearer, and so flatter a resume."""
    with _copy_of(goal) as scratch:
        return converse(scratch, rx_subject(rx), 0).launch_s


def _resume_s(rx: str, goal: Scratch, steps: int) -> float:
    def command(scratch: Scratch, url: str, steps: int) -> list[str]:
        return [rx, "resume", _ID, "--base-url", url, "--max-steps", str(steps + 1)]

    with _copy_of(goal) as scratch:
        launch_s = converse(scratch, command, steps).launch_s
    require_commands_ran(goal.workspace, steps)
    return launch_s


@contextmanager
def _copy_of(goal: Scratch) -> Iterator[Scratch]:
    with new_scratch() as scratch:
        shutil.copytree(goal.rx_home, scratch.rx_home, copy_function=_copy_to_disk)
        yield scratch


def _copy_to_disk(source: str, target: str) -> None:
    if source.endswith(".log") and not source.endswith("worker.log"):
        os.link(source, target)  # a finished call's output never changes, and there are thousands
        return
    # Synced now, or rx's first sync would pay for writing the copy.
    with open(shutil.copy2(source, target), "rb") as copy:
        os.fsync(copy.fileno())


def _listing(settings: Settings, many: int) -> Figure:
    with new_scratch() as crowded, new_scratch() as sparse:
        trials = {}
        for scratch, count in ((crowded, many), (sparse, 10)):
            newest = _fill_store(settings.rx, scratch, count)
            trials[f"{count:,} goals"] = partial(
                wall_s, scratch, [settings.rx, "ls"], prints=newest
            )
        times = interleaved(1 if settings.quick else 15, trials)
    note = "the default listing; all goals but one are copies of a real one, in the store only"
    medians = {name: median_ms(seconds) for name, seconds in times.items()}
    return compared("rx ls", "ms", medians, at_most=2, note=note)


def _fill_store(rx: str, scratch: Scratch, count: int) -> str:
    """Returns the newest goal's ID."""
    converse(scratch, rx_subject(rx, "--id", _ID), 3)
    copies = [f"copy-{number}" for number in range(1, count)]
    with closing(SqliteStore(scratch.rx_home / "rx.db")) as store:
        store._db.execute("PRAGMA synchronous = OFF")  # or filling it takes a sync a goal
        events = list(store.read(_ID))
        for goal in copies:
            store.append([event._replace(goal=goal) for event in events])
    wall_s(scratch, [rx, "ls", "--json"])
    listed = {json.loads(line)["id"] for line in scratch.output.read_text().splitlines()}
    require(len(listed) == count, f"rx ls found {len(listed)} of {count} goals.")
    return copies[-1]

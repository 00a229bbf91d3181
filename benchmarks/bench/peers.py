"""rx beside other agents: size, launch, step, memory, the first request and `kill -9`."""

import statistics
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence, Sized
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from benchmarks.bench import bare_client, bare_loop, killing, memory
from benchmarks.bench.agents import PEERS, rx
from benchmarks.bench.agents.agent import Agent
from benchmarks.bench.figures import Figure, compared, interleaved, median_ms
from benchmarks.bench.snapshots import among
from benchmarks.bench.targets import FLOOR, Field
from benchmarks.bench.trial import Settings, Trial, converse, new_scratch, run_goal, wall_s
from benchmarks.scratch import Scratch

VERSION, SIZE, LAUNCH = "version", "installed", "launch to first request"
STEP, MEMORY = "a step, over ", "peak RSS"
FIRST_REQUEST, KILL = "first request", "kill -9, then resume"

_STEPS, _QUICK_STEPS = (20, 200, 1000), (5, 30)
_MEMORY_STEPS = 200
_FIRST_REQUEST_BYTES, _SLIM_MB = 4000, 25
_BARE_LOOP = "bare loop"


class _Repeats(NamedTuple):
    runs: int
    budget_s: float  # for each subject: a slow one gets fewer runs


_LAUNCHES, _PEAKS, _ONCE = _Repeats(21, 8), _Repeats(3, 4), _Repeats(1, 1)
_SHORT, _MEDIUM, _LONG = _Repeats(7, 7), _Repeats(5, 10), _Repeats(3, 35)


def measure(settings: Settings) -> Iterator[Figure]:
    ours = [rx.installed(settings.rx)]
    if settings.executable:
        ours.append(rx.executable(settings.executable))
    peers = [install() for name, install in PEERS.items() if name in (settings.peers or PEERS)]
    yield from compare(ours, peers, rx.python_with_only_httpx(), settings)


def compare(
    ours: Sequence[Agent], peers: Sequence[Agent], floor_python: str, settings: Settings
) -> Iterator[Figure]:
    agents = [*ours, *peers]
    field = Field(
        [agent.name for agent in ours], [agent.name for agent in peers], len(peers) == len(PEERS)
    )
    lengths = sorted(set(settings.steps or (_QUICK_STEPS if settings.quick else _STEPS)))
    medium = min(lengths, key=lambda steps: abs(steps - _MEMORY_STEPS))

    def repeats(steps: int) -> _Repeats:
        return (
            _ONCE
            if settings.quick
            else _SHORT
            if steps < 100
            else _MEDIUM
            if steps < 500
            else _LONG
        )

    yield Figure(VERSION, "", {agent.name: agent.version for agent in agents})
    yield from _sizes(agents)
    launches = _launches(agents, floor_python, _ONCE if settings.quick else _LAUNCHES)
    yield launches
    yield from field.launch(LAUNCH, launches.values)

    by_steps = {}
    for steps in lengths:
        trials = {a.name: partial(run_goal, a.start, steps, dialect=a.dialect) for a in agents}
        if steps != lengths[0]:
            trials.pop(rx.EXECUTABLE, None)  # once started, it is the same code
        trials[_BARE_LOOP] = partial(run_goal, _bare_loop, steps)
        by_steps[steps] = yield from _steps(f"{STEP}{steps:,} steps", trials, repeats(steps), field)
    busy = {
        agent.name: partial(run_goal, among(1000, agent.start), medium, dialect=agent.dialect)
        for agent in agents
        if agent.name in (rx.INSTALLED, "pi")
    }
    if "pi" in busy:
        name = f"the same over {medium:,}, among 1,000 files"
        yield from _steps(name, busy, repeats(medium), field)
    longest = by_steps[lengths[-1]]
    yield _growth(longest[rx.INSTALLED])
    served = {n: median_ms(t.server_cpu_s / lengths[-1] for t in longest[n]) for n in longest}
    yield Figure("the server's own CPU a step", "ms", served, note=f"over {lengths[-1]:,} steps")

    every = {
        a.name: [t for runs in by_steps.values() for t in runs.get(a.name, ())] for a in agents
    }
    cold = {name: median_ms(t.launch_s for t in trials) for name, trials in every.items()}
    yield Figure("the first launch in an empty home", "ms", cold, note=_counted(every))
    yield from _memory(agents, medium, _ONCE if settings.quick else _PEAKS, field)
    first = {name: max(t.sizes[0] for t in trials) for name, trials in every.items()}
    met = first[rx.INSTALLED] < _FIRST_REQUEST_BYTES
    yield Figure(FIRST_REQUEST, "bytes", first, f"rx under {_FIRST_REQUEST_BYTES:,}", met)
    fates = {agent.name: killing.outcome(agent) for agent in agents}
    met = all(fates[name] == killing.RECOVERED for name in field.ours)
    yield Figure(KILL, "", fates, f"rx: {killing.RECOVERED}", met, killing.METHOD)


def _counted(runs: Mapping[str, Sized]) -> str:
    return "medians of runs: " + ", ".join(f"{name} {len(done)}" for name, done in runs.items())


def _sizes(agents: Sequence[Agent]) -> Iterator[Figure]:
    sizes = {agent.name: mb for agent in agents if (mb := agent.installed_mb())}
    note = "packages with their bytecode, without Python or Node.js; an executable's one file"
    yield Figure(SIZE, "MB", sizes, note=note)
    if mb := sizes.get(rx.EXECUTABLE):
        target = f"the slim one at most {_SLIM_MB}"
        yield Figure(SIZE, "MB", {rx.EXECUTABLE: mb}, target, mb <= _SLIM_MB)


def _launches(agents: Sequence[Agent], floor_python: str, repeats: _Repeats) -> Figure:
    def launch_s(scratch: Scratch, agent: Agent) -> float:
        seconds = converse(scratch, agent.start, 0, dialect=agent.dialect).launch_s
        scratch.end_leftovers(grace_s=1)  # or they would compete with the next subject
        return seconds

    with ExitStack() as stack:
        trials = {a.name: partial(launch_s, stack.enter_context(new_scratch()), a) for a in agents}
        # A launch is timed to its request, so the floor must not pay for Python's clean-up.
        only_import = [floor_python, "-c", "import httpx, os; os._exit(0)"]
        trials[FLOOR] = partial(wall_s, stack.enter_context(new_scratch()), only_import)
        interleaved(1, trials)  # fills each home, and the page cache
        runs = interleaved(repeats.runs, trials, repeats.budget_s)
    medians = {name: median_ms(seconds) for name, seconds in runs.items()}
    return Figure(LAUNCH, "ms", medians, note=f"in a home that it has used; {_counted(runs)}")


def _steps(
    name: str, trials: Mapping[str, Callable[[], Trial]], repeats: _Repeats, field: Field
) -> Generator[Figure, None, dict[str, list[Trial]]]:
    runs = interleaved(repeats.runs, trials, repeats.budget_s)
    means = {who: median_ms(statistics.mean(t.steps_s) for t in runs[who]) for who in runs}
    yield Figure(name, "ms", means, note=_counted(runs))
    yield from field.cost(name, "ms", means)
    return runs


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


def _memory(
    agents: Sequence[Agent], steps: int, repeats: _Repeats, field: Field
) -> Iterator[Figure]:
    trials = {agent.name: partial(memory.peak_of, agent, steps) for agent in agents}
    peaks = interleaved(repeats.runs, trials, repeats.budget_s)
    sampled = f"all processes, sampled every {memory.INTERVAL_S * 1000:.0f} ms in untimed runs"
    for name, kind, shared in ((MEMORY, "rss", "once a process"), ("peak PSS", "pss", "in shares")):
        sizes = {n: statistics.median(getattr(p, kind) for p in peaks[n]) / 1e6 for n in peaks}
        if all(sizes.values()):
            note = f"{sampled} of {steps:,} steps; shared pages count {shared}; {_counted(peaks)}"
            yield Figure(name, "MB", sizes, note=note)
            yield from field.cost(name, "MB", sizes)

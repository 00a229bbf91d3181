"""What the sandbox and the policy gate add to a call."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

from benchmarks.bench.figures import Figure, interleaved, median_ms, require
from benchmarks.bench.trial import Settings, new_scratch, run_goal, rx_subject
from rx.app.toolbox import make_toolbox, protection
from rx.core.history import Call
from rx.core.ports import Gate, Toolbox
from rx.core.state import State
from rx.guards.policy.gate import Policy, PolicyGate
from rx.tools.toolbox import WorkspaceTools

_ADDED_MS = 6
_CALLS = {
    "a plain command": Call("c1", "exec", {"command": "echo one two > a"}),
    "a compound command": Call("c2", "exec", {"command": 'for n in 1 2; do : "$n" >> a; done'}),
    "write_file": Call("c3", "write_file", {"path": "b", "content": "text"}),
}


def measure(settings: Settings) -> Iterator[Figure]:
    options, rounds = {"sandbox": "workspace"}, 5 if settings.quick else 500
    with new_scratch() as scratch:
        workspace, state = scratch.workspace, scratch.folder / "state"
        subprocess.run(["git", "init", "-q", workspace], check=True)
        with mock.patch.dict(os.environ, HOME=str(scratch.folder), RX_HOME=str(state)):
            require(protection(workspace, options)["mechanism"], "This machine has no sandbox.")
            bare = WorkspaceTools(workspace, state / "bare", options)
            confined = make_toolbox(workspace, state / "confined", options)
            gate = PolicyGate(Policy(), workspace, print)
            for name, call in _CALLS.items():
                ways: dict[str, Callable[[], float]] = {
                    "guarded": partial(_seconds, call, confined, gate),
                    "bare": partial(_seconds, call, bare, None),
                }
                times = {way: median_ms(s) for way, s in interleaved(rounds, ways).items()}
                added = times["guarded"] - times["bare"]
                note = "in one process, since no flag turns the gate off"
                target = f"at most {_ADDED_MS} added"
                yield Figure(
                    name, "ms", {"added": added, **times}, target, added <= _ADDED_MS, note
                )
            confined.close()
    yield _whole_step(settings)


def _seconds(call: Call, tools: Toolbox, gate: Gate | None) -> float:
    started = time.monotonic()
    verdict = gate.review(call, State()).verdict if gate else "allow"
    result = tools.run(call, lambda text: None, lambda: False)
    seconds = time.monotonic() - started
    require((verdict, result.status) == ("allow", "ok"), f"A call did not run: {result.output}")
    return seconds


def _whole_step(settings: Settings) -> Figure:
    steps, runs = (5, 1) if settings.quick else (200, 5)
    subjects = {mode: rx_subject(settings.rx, "--sandbox", mode) for mode in ("workspace", "off")}
    trials = interleaved(runs, {n: partial(run_goal, s, steps) for n, s in subjects.items()})
    step = {n: median_ms(statistics.median(t.steps_s) for t in trials[n]) for n in trials}
    return Figure("a whole step, by --sandbox", "ms", step)

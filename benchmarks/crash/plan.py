"""A seeded goal in which every call betrays a second start.

A command notes its start and its end outside the workspace, and prints its process ID, which no
made-up result could hold. An edit adds a line each time. A second write says "Replaced".
"""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tests.support.turns import Json, Reply, calls, done, raw_call

EVIDENCE = "evidence.txt"  # beside the workspace; commands have its path in $EVIDENCE
EDITED, EDIT_MARK = "edited.txt", "THE END\n"
CHECK_TAG = "check"
READY = "ready"
_STEPS = 14


class PlannedCall(NamedTuple):
    tag: str  # unique in the goal, and the call's ID on the wire
    name: str
    args: Json
    status: str = "ok"
    is_the_models: bool = True  # else a command stage's


def _witnessed(tag: str, work: str) -> str:
    start, end = (f'echo {edge} {tag} $$ >>"$EVIDENCE"' for edge in ("start", "end"))
    return f"{start}; echo {tag} is process $$.; {work}; code=$?; {end}; exit $code"


CHECK = _witnessed(CHECK_TAG, f"sleep 0.03; test -e {READY}")


def command(tag: str, work: str, status: str = "ok") -> PlannedCall:
    return PlannedCall(tag, "exec", {"command": _witnessed(tag, work)}, status)


def random_call(tag: str, rng: random.Random) -> PlannedCall:
    leave_file = f"echo {tag} >>{tag}.txt"
    kinds = {"instant": 8, "slow": 4, "outlasting": 1, "failing": 1, "write": 4, "edit": 4}
    match rng.choices(list(kinds), list(kinds.values()))[0]:
        case "instant":
            return command(tag, leave_file)
        case "slow":
            return command(tag, f"sleep {rng.uniform(0.01, 0.1):.3f}; {leave_file}")
        case "outlasting":  # still running when the next rx asks after it
            return command(tag, f"sleep {rng.uniform(0.4, 0.9):.3f}; {leave_file}")
        case "failing":
            return command(tag, f"{leave_file}; false", "error")
        case "write":
            return PlannedCall(tag, "write_file", {"path": f"{tag}.txt", "content": f"{tag}\n"})
        case _:
            edit = {"path": EDITED, "old": EDIT_MARK, "new": f"{tag}\n{EDIT_MARK}"}
            return PlannedCall(tag, "edit_file", edit)


def step_of(request: Json) -> int:
    return sum(message["role"] == "assistant" for message in request["messages"])


class Plan:
    """A model whose reply follows from the request alone, so that asking again changes nothing."""

    latest_kill_s = 0.1  # after a request

    def __init__(self, seed: int, folder: Path) -> None:
        self._seed, self._folder = seed, folder
        self.proposed: dict[str, PlannedCall] = {}

    def options(self) -> list[str]:
        return []

    def reply(self, request: Json) -> Reply:
        return self._work("t", step_of(request), _STEPS) or self._claim("t", request, _STEPS)

    def _calls(self, run: str, step: int) -> list[PlannedCall]:
        rng = random.Random(f"{self._seed} {run}{step}")
        return [random_call(f"{run}{step}-{n}", rng) for n in range(rng.choice((1, 1, 2, 3)))]

    def _work(self, run: str, step: int, steps: int) -> Reply | None:
        return self._propose(self._calls(run, step)) if step < steps else None

    def _claim(self, run: str, request: Json, after: int) -> Reply:
        """The first claim fails the check."""
        if ((step := step_of(request)) - after) % 2 == 0:
            return done()
        return self._propose([command(f"{run}{step}-mend", f": >{READY}")])

    def _propose(self, planned: Sequence[PlannedCall]) -> Reply:
        self.proposed.update({call.tag: call for call in planned})
        return calls(*(raw_call(c.name, json.dumps(c.args), id=c.tag) for c in planned))

"""A seeded goal in which every call betrays a second start.

A command notes its start and its end outside the workspace, and prints its process ID, which no
made-up result could hold. An edit adds a line each time. A second write says "Replaced".
"""

import json
import random
from typing import NamedTuple

from tests.support.turns import Json, Reply, calls, done, raw_call

EVIDENCE = "evidence.txt"  # beside the workspace
EDITED, EDIT_MARK = "edited.txt", "THE END\n"
CHECK_TAG = "check"
_READY = "ready"
_STEPS = 14


class PlannedCall(NamedTuple):
    tag: str  # unique in the goal, and the call's ID on the wire
    name: str
    args: Json
    status: str = "ok"


def _witnessed(tag: str, work: str) -> str:
    start, end = (f"echo {edge} {tag} $$ >>../{EVIDENCE}" for edge in ("start", "end"))
    return f"{start}; echo {tag} is process $$.; {work}; code=$?; {end}; exit $code"


CHECK = _witnessed(CHECK_TAG, f"sleep 0.03; test -e {_READY}")


def _command(tag: str, work: str, status: str = "ok") -> PlannedCall:
    return PlannedCall(tag, "exec", {"command": _witnessed(tag, work)}, status)


def _random_call(tag: str, rng: random.Random) -> PlannedCall:
    leave_file = f"echo {tag} >>{tag}.txt"
    kinds = {"instant": 8, "slow": 4, "outlasting": 1, "failing": 1, "write": 4, "edit": 4}
    match rng.choices(list(kinds), list(kinds.values()))[0]:
        case "instant":
            return _command(tag, leave_file)
        case "slow":
            return _command(tag, f"sleep {rng.uniform(0.01, 0.1):.3f}; {leave_file}")
        case "outlasting":  # still running when the next rx asks after it
            return _command(tag, f"sleep {rng.uniform(0.4, 0.9):.3f}; {leave_file}")
        case "failing":
            return _command(tag, f"{leave_file}; false", "error")
        case "write":
            return PlannedCall(tag, "write_file", {"path": f"{tag}.txt", "content": f"{tag}\n"})
        case _:
            edit = {"path": EDITED, "old": EDIT_MARK, "new": f"{tag}\n{EDIT_MARK}"}
            return PlannedCall(tag, "edit_file", edit)


class Plan:
    """A model whose reply follows from the request alone, so that asking again changes nothing."""

    def __init__(self, seed: int) -> None:
        rng = random.Random(seed)
        self._steps = [
            [_random_call(f"t{step}-{n}", rng) for n in range(rng.choice((1, 1, 2, 3)))]
            for step in range(_STEPS)
        ]
        self.proposed: dict[str, PlannedCall] = {}

    def reply(self, request: Json) -> Reply:
        step = sum(message["role"] == "assistant" for message in request["messages"])
        if step < _STEPS:
            planned = self._steps[step]
        elif (step - _STEPS) % 2 == 0:  # the first claim fails the check
            return done()
        else:
            planned = [_command(f"t{step}-mend", f": >{_READY}")]
        self.proposed |= {call.tag: call for call in planned}
        return calls(*(raw_call(c.name, json.dumps(c.args), id=c.tag) for c in planned))

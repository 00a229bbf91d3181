"""Seeded goals of several runs: two built-in flows, one of commands, and a goal that delegates."""

import json
import random
from itertools import pairwise
from pathlib import Path

from benchmarks.crash.plan import READY, Plan, PlannedCall, command, random_call, step_of
from benchmarks.crash.traces import stored_events
from tests.support.turns import Json, Reply, call, done

_STEPS = 3
_SLOWLY_S = 1.0  # copying a workspace, starting a worker and merging ask the model nothing


def _said(request: Json) -> str:
    return "\n".join(m["content"] for m in request["messages"] if m["role"] == "user")


class Planning(Plan):
    """Two tasks, a failing check, and new plans until one has mended it."""

    latest_kill_s = 0.3

    def options(self) -> list[str]:
        return ["--flow", "plan"]

    def reply(self, request: Json) -> Reply:
        tools = {tool["function"]["name"]: tool["function"] for tool in request["tools"]}
        said, step = _said(request), step_of(request)
        if "submit" not in tools:
            task = said.rpartition("Do task ")[2].split()[0]
            if task.startswith("m") and step < _STEPS:
                return self._propose([command(f"{task}-{step}", f": >{READY}")])
            return self._work(task, step, _STEPS) or done()
        if "tasks" not in tools["submit"]["parameters"]["properties"]:
            return call("submit", ok=True, reason="It is there.")
        failed = said.rpartition("check is process ")[2].partition(".")[0]
        tasks = [f"m{failed}"] if "check is process" in said else ["a", "b"]
        return call("submit", tasks=[f"Do task {task}" for task in tasks])


class BestOf(Plan):
    """Only the second attempt passes the check."""

    latest_kill_s = _SLOWLY_S

    def options(self) -> list[str]:
        return ["--flow", "best-of"]

    def reply(self, request: Json) -> Reply:
        run, step = self._attempt(request), step_of(request)
        if run == "b":
            return self._work(run, step, _STEPS) or self._claim(run, request, _STEPS)
        return self._work(run, step, _STEPS) or done(success=step == _STEPS)

    def _attempt(self, request: Json) -> str:
        """Their requests differ only in the seed."""
        for event in stored_events(self._folder / "rx"):
            branch = event["type"] == "run.configured" and event["data"]["options"].get("branch")
            if branch and event["data"]["model"].get("seed") == request.get("seed"):
                return "abc"[int(branch.split(".")[-2]) - 1]
        raise LookupError("a request came before its run was stored")

    def _calls(self, run: str, step: int) -> list[PlannedCall]:
        """A loser's files are never seen, so it makes only calls that leave evidence."""
        made = super()._calls(run, step)
        return [c if run == "b" or c.name == "exec" else command(c.tag, "true") for c in made]


class Commands(Plan):
    """Command stages in a row and side by side, each after a model's stage, which times a kill."""

    latest_kill_s = _SLOWLY_S

    def __init__(self, seed: int, folder: Path) -> None:
        super().__init__(seed, folder)
        rng = random.Random(seed)
        for tag in ("first", "second", "left", "right", "last"):
            while (drawn := random_call(tag, rng)).name != "exec":
                pass
            self.proposed[tag] = drawn._replace(is_the_models=False)

    def options(self) -> list[str]:
        order = ["ask1", "ask2", "ask3", "first", "second", "ask4", "ask5", "both"]
        order += ["ask6", "last", "mend", "done"]
        lines = []
        for name, to in (*pairwise(order), ("left", "done"), ("right", "done")):
            lines += [f"[stages.{name}]", f'next = "{to}"']
            if planned := self.proposed.get(name):
                lines += ['kind = "command"', f"command = {json.dumps(planned.args['command'])}"]
                lines += [f'on_failure = "{to}"']
            elif name == "both":
                lines += ['kind = "parallel"', 'branches = ["left", "right"]']
            else:
                lines += ["check = true" if name == "mend" else "reads = []"]
        (path := self._folder / "commands.toml").write_text("\n".join(lines))
        return ["--flow", str(path)]

    def reply(self, request: Json) -> Reply:
        return self._claim("t", request, 0) if "as planned" in _said(request) else done()


class Delegating(Plan):
    """Two children, between steps of their parent."""

    def options(self) -> list[str]:
        return ["--tool", "delegate"]

    def reply(self, request: Json) -> Reply:
        step, (_, is_a_child, run) = step_of(request), _said(request).partition("Be child ")
        if is_a_child:
            return self._work(run[0], step, _STEPS) or done()
        if step in (1, 3):
            return call("delegate", goal=f"Be child {'ab'[step // 2]}")
        return self._work("t", step, 5) or self._claim("t", request, 5)


PLANS: dict[str, type[Plan]] = {
    "plain": Plan,
    "plan": Planning,
    "best-of": BestOf,
    "commands": Commands,
    "delegate": Delegating,
}

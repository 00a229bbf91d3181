"""The `delegate` tool: a child run with its own context, its parent's rights and half its budget.

The call has no effect of its own, so it is never `unknown`: a resume goes on with the child.
"""

import math
import time
from contextlib import ExitStack
from dataclasses import replace

from rx.app import settings as configure
from rx.app.lineage import DELEGATE, run_of
from rx.app.modelling import Models, open_models
from rx.app.nesting.limits import SHARE
from rx.app.nesting.running import SubRun, SubRuns, passed_on
from rx.app.nesting.thinking import without_thought
from rx.app.options import Options
from rx.app.outfitting import Guard, Site
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.history import Call
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.ports import OnDelta, ToolTransport
from rx.core.runner import Ports
from rx.core.runs import is_aside
from rx.core.state import DONE, FINAL
from rx.tools.registry import default_specs
from rx.tools.result import clipped
from rx.tools.toolbox import OUTPUT_LIMIT

_NOTE = "Another agent has handed you this goal, and will read nothing but your final summary."


def with_delegate(
    ports: Ports, models: Models, site: Site, guard: Guard | None, wiring: Wiring, sub_runs: SubRuns
) -> Ports:
    child = SubRun("", models, site, wiring.interrupt, guard=guard)
    tools = _Delegating(ports.tools, child, wiring, sub_runs)
    return ports._replace(tools=tools, advisers=[*ports.advisers, sub_runs.step_limit])


class _Delegating:
    def __init__(
        self, others: ToolTransport, child: SubRun, wiring: Wiring, sub_runs: SubRuns
    ) -> None:
        self._others, self._child, self._wiring, self._sub_runs = others, child, wiring, sub_runs
        self._parent = child.models.settings
        wiring.follow(self._follow)

    def _follow(self, event: ev.Event) -> None:
        is_new = event.type == ev.RunConfigured.type and not is_aside(event.run)
        if is_new and isinstance(settings := event.payload, ev.RunConfigured):
            self._parent = settings

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        if call.name != DELEGATE:
            return self._others.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)
        if not call.args["goal"].strip():
            return ev.ToolFinished(call.id, "error", "`goal` is empty. Say what is to be done.")
        started, options = time.monotonic(), self._parent.options
        try:
            outcome = self._run_child(call)
        finally:
            self._child.site.tools.adopt(options)
        if outcome.reason not in FINAL:
            raise Interrupted(passed_on(outcome))
        is_done, most = outcome.reason == "done", options.get("output_limit") or OUTPUT_LIMIT
        text = outcome.summary if is_done else f"The sub-goal failed. {outcome.summary}"
        output = clipped(text or "Done.", most, self._wiring.masker.mask)
        duration_ms = round((time.monotonic() - started) * 1000)
        return ev.ToolFinished(call.id, "ok" if is_done else "error", output, duration_ms)

    def _run_child(self, call: Call) -> ev.RunStopped:
        name, models = f"{call.id}.{DELEGATE}", self._child.models
        goal = ev.MessageAdded(self._wiring.masker.mask(call.args["goal"]), "user")
        with ExitStack() as stack:
            if "routing" in self._parent.options:  # a router follows one run
                models = open_models(stack, self._parent, Options(), self._wiring)
            models = models._replace(settings=self._settings(name, call))
            return self._sub_runs.run(
                self._child._replace(name=name, models=models, briefing=[goal])
            )

    def _share(self, name: str, call: Call) -> tuple[int, ev.Json]:
        if earlier := self._sub_runs.state_of(name).settings:
            return earlier.max_steps, earlier.options[SHARE]
        left = self._sub_runs.left_to(run_of(call.id))
        share: ev.Json = {limit: max(rest / 2, 1e-6) for limit, rest in left.items()}
        if "max_total_tokens" in share:
            share["max_total_tokens"] = math.ceil(share["max_total_tokens"])
        return math.ceil(share.pop("max_steps")), share

    def _settings(self, name: str, call: Call) -> ev.RunConfigured:
        parent, (steps, share) = self._parent, self._share(name, call)
        facts = {tool: its for tool, its in parent.options["tools"].items() if tool != DELEGATE}
        # As they are built in: a stage may have added an argument, or a tool of its own.
        names = {DONE, *(tool["name"] for tool in parent.tools)}
        tools = [tool for tool in default_specs() if tool["name"] in names]
        tools += [without_thought(tool) for tool in parent.tools if tool["name"] in facts]
        settings = replace(
            parent,
            system=configure.with_preamble(parent, configure.SYSTEM),
            tools=tools,
            max_steps=steps,
            check=None,
            check_first=False,
            remind=True,
            options=parent.options | {SHARE: share, "tools": facts},
        )
        if call.args.get("read_only"):
            settings = configure.only_reading(settings)
        if settings.options["sandbox"] == "read-only":
            settings = configure.answering(settings)
        return replace(settings, system=f"{settings.system}\n\n{_NOTE}")

"""The tools that run in the runner's process: a program's functions, `llm`, `ask_user`, and
memory's two.

No spool knows of these calls. One that an earlier process may have started is answered from the
log, or is `unknown`.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from rx.app.patience import Overdue, wait_for
from rx.app.snapshotting import Snapshots
from rx.app.tooling.interpreting import with_notice_of_loss
from rx.app.tooling.offers import FUNCTION
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.history import Call
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.ports import Model, OnDelta, ToolTransport
from rx.core.runs import is_aside
from rx.tools.optional.ask_user import NAME as ASK_USER
from rx.tools.optional.ask_user import answer_text
from rx.tools.result import clipped
from rx.tools.toolbox import OUTPUT_LIMIT
from rx.workers.spool import not_started, unknown

if TYPE_CHECKING:
    from rx.plugins.kinds import Tool

_LEFT_RUNNING = "A function can't be ended, so it may still be running."


class NearbyTools:
    """Passes every other call on to `worker`."""

    def __init__(
        self,
        worker: ToolTransport,
        settings: ev.RunConfigured,
        setups: Mapping[str, ev.Json],
        functions: Mapping[str, "Tool[..., Any]"],
        model: Model,
        snapshots: Snapshots | None,
        wiring: Wiring,
    ) -> None:
        self._worker, self._setups, self._functions = worker, setups, functions
        self._model, self._snapshots, self._wiring = model, snapshots, wiring
        self._options, self._model_spec = settings.options, settings.model
        wiring.follow(self._follow)

    def _follow(self, event: ev.Event) -> None:
        if event.type == ev.RunConfigured.type and not is_aside(event.run):
            self._options, self._model_spec = event.data["options"], event.data["model"]

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        facts = self._options["tools"].get(call.name)
        if facts is None or facts["side"] != "runner":
            result = self._worker.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)
            return with_notice_of_loss(result, self._wiring) if call.name == "python" else result
        started, result = time.monotonic(), self._result(call, facts, resumed)
        limit = max(500, self._options.get("output_limit") or OUTPUT_LIMIT)
        output = clipped(result.output, limit, self._wiring.masker.mask)
        duration_ms = round((time.monotonic() - started) * 1000)
        return replace(result, output=output, duration_ms=duration_ms)

    def _result(self, call: Call, facts: ev.Json, resumed: bool) -> ev.ToolFinished:
        if facts["type"] != FUNCTION and call.name == ASK_USER:
            return ev.ToolFinished(
                call.id, "ok", answer_text(self._wiring.record.clearances.said[call.id])
            )
        if facts["type"] != FUNCTION and call.name in ("recall", "remember"):
            from rx.app.memory.recalling import carry_out

            return carry_out(call, self._options, facts["timeout_s"], self._wiring)
        if facts["type"] != FUNCTION:
            from rx.app.tooling.consulting import consult, recall

            if resumed and (earlier := recall(call, self._wiring)):
                return earlier
        elif resumed:
            return unknown(call, "the program that ran it ended before it had a result")
        if self._wiring.interrupt.stop:
            return not_started(call, "cancelled", "the goal was stopped first")
        if call.name not in self._setups:
            return not_started(call, "error", f"the tool {call.name} is no longer available")
        if facts["type"] != FUNCTION:
            settings = self._setups[call.name]["settings"]
            return consult(call, settings, self._model, self._model_spec, self._wiring)
        before = facts["tier"] != "read" and self._snapshot()
        result = self._call(call, facts["timeout_s"])
        if before and (after := self._snapshot()):
            return replace(result, details={"snapshots": {"before": before, "after": after}})
        return result

    def _call(self, call: Call, timeout_s: float) -> ev.ToolFinished:
        from copy import deepcopy

        from rx.plugins.functions import call_function

        tool, args = self._functions[call.name], deepcopy(call.args)
        try:
            text, went_well = wait_for(
                lambda: call_function(tool, args), self._wiring.interrupt, timeout_s
            )
        except Overdue:
            text = f"[Timed out after {timeout_s:g} s. {_LEFT_RUNNING}]"
            return ev.ToolFinished(call.id, "timeout", text)
        except Interrupted:
            return ev.ToolFinished(call.id, "cancelled", f"[Cancelled. {_LEFT_RUNNING}]")
        return ev.ToolFinished(call.id, "ok" if went_well else "error", text or "(no output)")

    def _snapshot(self) -> str | None:
        """So that what a function does to the workspace is the goal's, and can be undone."""
        if self._snapshots and not self._wiring.record.timeline.unwatched:
            with suppress(RxError, Interrupted):
                return str(self._snapshots.ask("take")["after"])
        return None

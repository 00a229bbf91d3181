"""The `submit` tool, with which a stage that has a schema hands in its artifact."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import orjson

from rx.app.lineage import FLOW, SUBMIT
from rx.core import events as ev
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.ports import Gate, OnDelta, ToolTransport
from rx.core.runner import Ports
from rx.core.state import State

_DESCRIPTION = "Hand in your result, and finish."


def submit_tool(schema: ev.Json) -> ev.ToolSpec:
    return {"name": SUBMIT, "description": _DESCRIPTION, "parameters": {"properties": {}} | schema}


def submitting(ports: Ports) -> Ports:
    submission = _Submission(ports.tools, ports.gate)
    return ports._replace(tools=submission, gate=submission, advisers=[submission, *ports.advisers])


class _Submission(NamedTuple):
    """It ends the run with the arguments as its summary. Judging them is the flow's business."""

    tools: ToolTransport
    gate: Gate | None

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        if self.gate and call.name != SUBMIT:
            return self.gate.review(call, state)
        return ev.CallReviewed(call.id, FLOW, "allow", "It only proposes a result.", "read")

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        if call.name == SUBMIT:
            return ev.ToolFinished(call.id, "ok", "Submitted.")
        return self.tools.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)

    def advise(self, state: State) -> Sequence[ev.Payload]:
        if state.ending or state.active:
            return ()
        # A message after it, such as a rejection, has to be read first.
        for result in takewhile(lambda m: m.role == "tool", state.history.newest_first()):
            if result.calls[0].name == SUBMIT and result.status != "cancelled":
                said = orjson.dumps(result.calls[0].args).decode()
                return [ev.StopRequested("done", said, SUBMIT, explicit_done=True)]
        return ()

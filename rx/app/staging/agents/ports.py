"""The gate and the tools of an agent's stage. Only the check is carried out by rx itself."""

from dataclasses import replace
from typing import NamedTuple

from rx.app.lineage import FLOW
from rx.app.staging.agents.script import report_in
from rx.core import events as ev
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.ports import Gate, OnDelta, ToolTransport
from rx.core.state import CHECK, State
from rx.guards.policy.agents import AGENT
from rx.host.masking import Masker
from rx.tools.agents.reports import LOST, masked
from rx.tools.toolbox import LET_AN_AGENT_GO_ON


class AgentGate(NamedTuple):
    gate: Gate

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        if call.name == AGENT and "refusal" in call.args:
            return ev.CallReviewed(call.id, FLOW, "allow", "It only passes a refusal on.", "read")
        review = self.gate.review(call, state)
        if review.verdict == "ask" and _was_cleared_in_vain(call, state):
            reason = "It was approved for a process that was gone, and so has not run."
            return ev.CallReviewed(call.id, FLOW, "allow", reason, review.tier)
        return review


def _was_cleared_in_vain(call: Call, state: State) -> bool:
    """Without this, a goal whose agent is gone after every wait would ask for ever."""
    for message in state.history.newest_first():
        if message.role == "tool" and message.calls[0][1:3] == (call.name, call.args):
            return bool(report_in(message).get("state") == LOST)
    return False


class AgentTools(NamedTuple):
    worker: ToolTransport
    masker: Masker

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        if call.name != CHECK:
            args: ev.Json = {"request": call.args if call.name == AGENT else {}}
            if call.name in ("write_file", "edit_file"):
                args["path"] = call.args["path"]  # so that snapshots cover it, even if ignored
            call = call._replace(name=LET_AN_AGENT_GO_ON, args=args)
        result = self.worker.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)
        # A far worker does not know this machine's secrets.
        return replace(result, blocks=masked(result.blocks, self.masker.mask))

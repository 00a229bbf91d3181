"""Makes a run's gate from its options."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rx.app.attendant import QUESTION
from rx.app.record import GoalRecord, near_workspace
from rx.core import events as ev
from rx.core.history import Call
from rx.core.ports import Gate, Letter, Say
from rx.core.state import State
from rx.guards.policy.agents import AGENT
from rx.guards.policy.gate import Policy, PolicyGate
from rx.host.registry import BUILT_IN
from rx.tools.optional.ask_user import NAME as ASK_USER


class Rights(NamedTuple):
    """All that a gate takes from a run's options, so runs with equal rights can share one."""

    policy: Policy
    workspace: str | None
    only_reads: bool


def rights_of(options: ev.Json) -> Rights:
    confined = options["sandbox"] != "off" and bool(options.get("protection", {}).get("mechanism"))
    policy = Policy(
        approvals=options["approvals"],
        allow=tuple(options["allow"]),
        deny=tuple(options["deny"]),
        sandboxed=confined,
        read_only=options["sandbox"] == "read-only",
        allow_write=tuple(options["allow_write"]),
        may_lift=AGENT not in options,
    )
    return Rights(policy, near_workspace(options), bool(options.get("read_only")))


def make_gate(rights: Rights, record: GoalRecord, say: Say) -> Gate:
    policy, workspace, only_reads = rights
    gate = PolicyGate(policy, Path(workspace) if workspace else None, say)
    # What a person has allowed the goal would let a run that may only read out of its sandbox.
    always = () if only_reads else record.clearances.always
    return _WaryGate(gate, always, record.tally.guarded_files_changed)


class _WaryGate(NamedTuple):
    """A planted git hook would leave the sandbox with the next push, so a person has to know."""

    gate: PolicyGate
    always: Sequence[ev.CallReviewed]
    tampered: Collection[str]

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        for approved in self.always:
            self.gate.remember(approved)
        review = self.gate.review(call, state)
        if not (review.lifts_sandbox and self.tampered):
            return review
        warning = f"Beware: a command changed {', '.join(self.tampered)}, which may run with it."
        return replace(review, verdict="ask", reason=f"{review.reason} {warning}", rule=[])


class QuestionGate(NamedTuple):
    """Has each call to `ask_user` wait for a person, whatever else would approve it."""

    gate: Gate

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        review, options = self.gate.review(call, state), state.settings and state.settings.options
        if call.name != ASK_USER or review.verdict == "deny" or not options:
            return review
        if options["tools"][ASK_USER]["type"] != BUILT_IN:
            return review
        if options["approvals"] == "deny":
            reason = "Nobody can answer, so decide for yourself."
            return ev.CallReviewed(call.id, ASK_USER, "deny", reason, QUESTION)
        return ev.CallReviewed(call.id, ASK_USER, "ask", call.args["question"], QUESTION)


def review_again(gate: Gate, state: State, inbox: Sequence[Letter]) -> list[ev.Payload]:
    """A resume may bring a policy under which the waiting call needs no person, or may not run."""
    if state.active is None or state.active.clearance != "ask":
        return []
    review = gate.review(state.active.call, state)
    is_answered = any(
        isinstance(a, ev.ApprovalAnswered) and a.call == review.call for _, a in inbox
    )
    if review.verdict == "deny" or (review.verdict == "allow" and not is_answered):
        return [ev.ApprovalAnswered(review.call, review.verdict == "allow", review.reason)]
    return []

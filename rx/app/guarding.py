"""Wires a run's guards: the policy gate, approvals, budgets and the masking of what comes in."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rx.advisers.budget import BUDGETS, Budget
from rx.app.attendant import QUESTION, Attendant, Question
from rx.app.clearances import Clearances
from rx.app.config.layers import Config
from rx.app.prices import cost_of, has_price
from rx.app.record import GoalRecord, near_workspace
from rx.app.tally import Tally, now
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.core.history import Call
from rx.core.interrupt import Interrupt
from rx.core.ports import Gate, Letter, Model, OnDelta
from rx.core.prompt import Request
from rx.core.runs import is_aside
from rx.core.state import State
from rx.guards.policy.agents import AGENT
from rx.guards.policy.gate import Policy, PolicyGate
from rx.host.masking import Masker
from rx.host.paths import config_file
from rx.host.registry import BUILT_IN
from rx.tools.optional.ask_user import NAME as ASK_USER
from rx.tools.registry import validate
from rx.workers.transport import Transport

Say = Callable[[str], None]
# Options that differ between runs, and no worker reads.
_RUNNERS_OWN = ("stage", "share", "kind", AGENT)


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


class Asker(NamedTuple):
    """An adviser that puts a waiting call to the person at hand, so that the goal need not park."""

    attendant: Attendant
    clearances: Clearances
    has_mail: Callable[[], bool]
    on_waiting: Callable[[str], None]

    def advise(self, state: State) -> Sequence[ev.Payload]:
        interrupt, person = self.attendant.interrupt, self.attendant.person
        review = state.active and self.clearances.asked.get(state.active.call.id)
        if not (person and review and state.settings and state.active) or state.ending:
            return ()
        if state.active.clearance != "ask" or not person.is_there():
            return ()
        text = f"The call to {state.active.call.name} needs approval. {review.reason}"
        threading.Thread(target=self.on_waiting, args=(text,), daemon=True).start()
        question = Question(state.active.call, review, near_workspace(state.settings.options))
        answer = person.ask(question, lambda: bool(interrupt.stop) or self.has_mail())
        outcome = interrupt.stop or answer
        return [outcome] if outcome else ()


def make_budget(
    settings: ev.RunConfigured, config: Config, tally: Tally, say: Say
) -> Budget | None:
    limits = {name: settings.options.get(name) for name in BUDGETS}
    if not any(limits.values()):
        return None
    price = partial(cost_of, prices=config.prices)
    provider, model = settings.model["provider"], settings.model["name"]
    if limits["max_cost"] and not has_price(provider, model, config.prices):
        raise unknown_price(model)
    return Budget(limits, price, lambda: tally.seconds_at(now()), say)


def unknown_price(model: str) -> UsageError:
    return UsageError(
        f"The price of {model} is unknown, so --max-cost can't be kept. In {config_file()}, add "
        f'[prices."{model}"] with input and output in USD a million tokens (0 if it is free).'
    )


class GuardedModel(NamedTuple):
    """Holds each call to its tool's schema, so that the verdict is logged with the reply."""

    model: Model
    masker: Masker

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        reply = self.model.reply(request, on_delta)
        if isinstance(reply, ev.ModelFailed):
            return replace(reply, error=self.masker.mask(reply.error))
        if reply.cut_off:
            return reply
        return replace(reply, calls=[validate(call, request.tools) for call in reply.calls])


class GuardedTools:
    """Keeps the worker's options up to date, and lifts the sandbox where the log says so."""

    def __init__(self, transport: Transport, clearances: Clearances, masker: Masker) -> None:
        self.transport, self.clearances, self.masker = transport, clearances, masker
        self.options: ev.Json = {}

    def configure(self, **options: object) -> None:
        self.options = self.options | options
        self.transport.configure(self.options)

    def follow(self, event: ev.Event) -> None:
        """A model that takes over has another window, and another key to hide."""
        if event.type == ev.RunConfigured.type and not is_aside(event.run):
            self.adopt(event.data["options"])

    def adopt(self, options: ev.Json) -> None:
        """Those of the run that makes the next calls."""
        theirs = {name: value for name, value in options.items() if name not in _RUNNERS_OWN}
        if any(self.options.get(name) != value for name, value in theirs.items()):
            self.configure(**theirs)

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        if call.id in self.clearances.unconfined:
            self.transport.configure(self.options | {"unconfined_call": call.id})
        result = self.transport.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)
        if near_workspace(self.options):
            return result
        # A far worker masks its own machine's secrets, and does not know this one's.
        details = {
            name: self.masker.mask(value) if isinstance(value, str) else value
            for name, value in result.details.items()
        }
        return replace(result, output=self.masker.mask(result.output), details=details)

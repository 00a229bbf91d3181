"""A flow's guard: a model that is asked about each risky call. It can only refuse."""

import os
from dataclasses import replace
from typing import NamedTuple

import orjson

from rx.app.asides import run_aside
from rx.app.modelling import Models
from rx.app.patience import AbandonableModel
from rx.app.staging.briefing import for_a_model, messages_for
from rx.app.staging.submitting import submitting
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.history import Call
from rx.core.interrupt import Interrupted
from rx.core.ports import Gate
from rx.core.runs import ASIDE
from rx.core.state import State
from rx.flows.artifacts import artifact_in
from rx.flows.expressions import as_text
from rx.flows.graph import CALL, GOAL, GUARD, Stage

_MOST_TOKENS, _REASON_CHARACTERS = 2048, 1000


class GuardGate(NamedTuple):
    stage: Stage
    models: Models
    policy: Gate
    wiring: Wiring

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        review = self.policy.review(call, state)
        if review.verdict == "deny" or review.tier != "risky":
            return review
        ok, reason = self._ask(call, review)
        reason = self.wiring.masker.mask(reason)[:_REASON_CHARACTERS]
        if ok:
            return replace(review, reason=f"{review.reason} The guard has no objection: {reason}")
        return ev.CallReviewed(call.id, GUARD, "deny", reason, review.tier)

    def _ask(self, call: Call, review: ev.CallReviewed) -> tuple[bool, str]:
        stage, wiring = self.stage, self.wiring
        assert stage.schema
        assert wiring.record.flow
        about = {"tool": call.name, "args": call.args, "risk": review.reason}
        given = {GOAL: wiring.text, CALL: orjson.dumps(about).decode()}
        inputs = {name: given[name] for name in (*(each.name for each in stage.reads), CALL)}
        said = [message for message in wiring.record.flow.said if message.source == "user"]
        settings = for_a_model(stage._replace(tools=(), think=False), self.models.settings)
        outcome, _ = run_aside(
            f"{ASIDE}{GUARD}-{call.id}-{os.urandom(4).hex()}",  # a resume may ask again
            settings.model,
            settings.system,
            "\n\n".join(message.text for message in messages_for(inputs, said)),
            _MOST_TOKENS,
            AbandonableModel(self.models.model, wiring.interrupt),
            wiring,
            settings.tools,
            submitting,
        )
        if stop := wiring.interrupt.stop:
            raise Interrupted(stop)
        verdict, fault = artifact_in(outcome.summary, stage.schema)
        if outcome.reason != "done" or fault:
            why = outcome.summary if outcome.reason == "model_error" else "It gave no verdict."
            return False, f"The guard failed, so the call is refused. {why}"
        ok, reason = verdict.get("ok") is True, as_text(verdict.get("reason"))
        return ok, reason if ok else f"The guard refuses: {reason}"

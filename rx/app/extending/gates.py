"""The user's gates. They can only tighten the policy's verdict, and one that fails refuses."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

import orjson

from rx.app.config.hooks import Hook
from rx.app.hooks import run_hook
from rx.app.patience import Overdue, wait_for
from rx.app.wiring import Wiring
from rx.core.events import CallReviewed
from rx.core.history import Call
from rx.core.ports import Gate
from rx.core.state import DONE, State
from rx.plugins import kinds
from rx.plugins.loading import described
from rx.tools.result import clipped

_TIMEOUT_S = 30
_EXIT_TO_ASK = 5  # as rx's own, for a goal that waits
_REASON_CHARACTERS = 4000


class Judge(NamedTuple):
    gate: kinds.Gate
    tools: Sequence[str] = ("*",)
    timeout_s: float = _TIMEOUT_S


class _HookFailed(Exception): ...


def hook_judge(hook: Hook) -> Judge:
    def judge(call: kinds.Call) -> kinds.Deny | kinds.Ask | None:
        facts = {"RX_GOAL": call.goal, "RX_WORKSPACE": call.workspace, "RX_TOOL": call.name}
        line = orjson.dumps(call._asdict(), option=orjson.OPT_APPEND_NEWLINE)
        code, output, fault = run_hook(hook.run, facts, line, hook.timeout)
        if code is None or code in (126, 127):
            raise _HookFailed(f"`{hook.run:.80}` {fault}. {output}".strip().removesuffix("."))
        if code == _EXIT_TO_ASK:
            return kinds.Ask(output or "A hook asks about this call.")
        return kinds.Deny(output or "A hook refuses this call.") if code else None

    return Judge(kinds.Gate(judge, "hook"), hook.before, hook.timeout + 5)


class UsersGates(NamedTuple):
    policy: Gate
    judges: Sequence[Judge]
    goal: str
    workspace: str
    wiring: Wiring

    def review(self, call: Call, state: State) -> CallReviewed:
        review = self.policy.review(call, state)
        nobody_answers = state.settings and state.settings.options["approvals"] == "deny"
        for judge in self.judges:
            if review.verdict == "deny" or call.name == DONE:
                break
            if not any(fnmatchcase(call.name, pattern) for pattern in judge.tools):
                continue
            if (verdict := self._ask(judge, call, review.tier)) is None:
                continue
            reason = clipped(str(verdict.reason), _REASON_CHARACTERS, self.wiring.masker.mask)
            if isinstance(verdict, kinds.Deny) or nobody_answers:
                review = CallReviewed(call.id, judge.gate.name, "deny", reason, review.tier)
            else:
                # No "always": the gate would ask again whatever the policy had remembered.
                reason = f"{review.reason} {reason}" if review.verdict == "ask" else reason
                review = replace(
                    review, gate=judge.gate.name, verdict="ask", reason=reason, rule=[]
                )
        return review

    def _ask(self, judge: Judge, call: Call, tier: str) -> kinds.Deny | kinds.Ask | None:
        asked = kinds.Call(self.goal, self.workspace, call.id, call.name, deepcopy(call.args), tier)
        try:
            verdict: object = wait_for(
                partial(judge.gate.function, asked), self.wiring.interrupt, judge.timeout_s
            )
            if verdict is None or isinstance(verdict, kinds.Deny | kinds.Ask):
                return verdict
            fault = f"it returned {verdict!r:.60}, not None, rx.Deny or rx.Ask"
        except (Overdue, _HookFailed) as error:
            fault = str(error)
        except (Exception, SystemExit) as error:
            fault = described(error)
        text = f"The gate {judge.gate.name} failed, so the call is refused: {fault}."
        self.wiring.say(text)
        return kinds.Deny(text)

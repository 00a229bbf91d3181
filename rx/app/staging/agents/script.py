"""The replies of an agent's stage, from the run's conversation alone.

Each prompt is a call to `agent`. What the agent asks to do is proposed as the call that rx's own
model would make, so every gate knows it. Carrying that call out means letting the agent go on.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import orjson

from rx.advisers.stuck import NAME as STUCK
from rx.app.lineage import RX
from rx.core import events as ev
from rx.core.history import Message
from rx.core.kernel import CHECK_FAILED
from rx.core.ports import OnDelta
from rx.core.prompt import Request
from rx.core.state import DONE
from rx.flows.graph import Stage
from rx.guards.policy.agents import ACTION, AGENT
from rx.tools.agents.reports import ASKS, FINISHED, LOST

_RECALLED_CHARACTERS = 4000
_BROKEN_OFF = (
    "An earlier session worked on this and was broken off, so some of it may be done. "
    "Look at the workspace before you repeat anything."
)


def report_in(result: Message) -> ev.Json:
    return result.blocks[0] if result.blocks else {}


class AgentScript(NamedTuple):
    stage: Stage
    remembers: bool
    model: ev.Json  # the agent's, if rx has chosen it

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        """It bears the tokens that the agent has just used, which is how budgets learn of them."""
        latest = next((m for m in reversed(request.messages) if m.role == "tool"), None)
        counts = report_in(latest).get("usage", {}) if latest else {}
        used = {name: tokens for name, tokens in counts.items() if tokens}
        usage = cast(ev.Usage, {"input_tokens": 0, "output_tokens": 0} | used)
        payer = self.model if used and self.model else {"provider": RX, "name": AGENT}
        call = self._next(request.messages)
        return ev.ModelReplied(payer["provider"], payer["name"], 0, usage, calls=[call])

    def _next(self, messages: Sequence[Message]) -> ev.ProposedCall:
        results = [m for m in messages if m.role == "tool" and m.calls[0].name != DONE]
        if not results:
            return self._start(messages)
        last, report = results[-1], report_in(results[-1])
        if last.status == "denied" and last.calls[0].name != AGENT:
            return self._call(refusal=last.text)
        if last.status in ("cancelled", "unknown") or report.get("state") == LOST:
            return self._start(messages, is_broken_off=any(map(_may_have_worked, results)))
        if report.get("state") == ASKS:
            return {"name": report["tool"] or ACTION, "args": report["args"]}
        if report.get("state") != FINISHED:
            return {"name": DONE, "args": {"summary": self._failure(last), "success": False}}
        prompted = max(n for n, m in enumerate(messages) if m.role == "assistant" and _prompts(m))
        if not (news := _joined(*map(_for_the_agent, messages[prompted:]))):
            return {"name": DONE, "args": {"summary": report["said"]}}
        return self._call(prompt=news, continues=True) if self.remembers else self._start(messages)

    def _call(self, **args: object) -> ev.ProposedCall:
        return {"name": AGENT, "args": {AGENT: self.stage.agent, **args}}

    def _start(self, messages: Sequence[Message], is_broken_off: bool = False) -> ev.ProposedCall:
        """A new session, which is told all that an earlier one was."""
        stage, form = self.stage, ""
        role = f"Your role: {stage.role}. " if stage.role and stage.instructions else ""
        if stage.schema:
            form = "Your last message must be only a JSON object that fits this JSON Schema: "
            form += orjson.dumps(stage.schema).decode()
        story = (_for_the_agent(message) or _recalled(message) for message in messages)
        notes = "Change no file." * stage.read_only, form, _BROKEN_OFF * is_broken_off
        return self._call(prompt=_joined(role + stage.instructions, *story, *notes))

    def _failure(self, result: Message) -> str:
        name = self.stage.agent
        if result.status == "denied":
            return f"The agent {name} was not started. {result.text.removeprefix('Denied. ')}"
        if result.status == "timeout":
            return f"The agent {name} took over an hour, and was stopped. Give it a `max_time`."
        return str(report_in(result).get("said") or result.text[-_RECALLED_CHARACTERS:])


def _prompts(reply: Message) -> bool:
    return reply.calls[0].name == AGENT and "prompt" in reply.calls[0].args


def _may_have_worked(result: Message) -> bool:
    return not result.text.startswith("Not run: ")


def _for_the_agent(message: Message) -> str:
    """It has no `done` to call."""
    if message.role == "tool" and message.calls[0].name == DONE:
        is_a_failure = message.text.startswith(CHECK_FAILED)
        return message.text.rpartition("\n")[0] + "\nFix the cause." if is_a_failure else ""
    if message.role != "user" or message.source == STUCK:
        return ""
    if message.source == "check":
        return message.text.replace("call `done`", "finish", 1)
    return message.text


def _recalled(message: Message) -> str:
    report = report_in(message) if message.role == "tool" else {}
    if report.get("state") != FINISHED:
        return ""
    return f"You worked on this, and said:\n{report['said'][:_RECALLED_CHARACTERS]}"


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))

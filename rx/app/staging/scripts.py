"""Stages that have no model: rx writes their replies itself.

So a command or a question is a call like any other. It passes the gate, starts
at most once, can wait for a person, and is a step that can be undone.
"""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import orjson

from rx.app.attendant import APPROVE, QUESTION
from rx.app.clearances import Clearances
from rx.app.lineage import FLOW, RX
from rx.app.modelling import Models
from rx.app.nesting.limits import wants_a_step
from rx.core import events as ev
from rx.core.history import Call, Message
from rx.core.interrupt import Interrupt
from rx.core.kernel import CHECK_FAILED
from rx.core.ports import OnDelta
from rx.core.prompt import Request
from rx.core.state import State
from rx.flows.expressions import as_text
from rx.flows.graph import Stage
from rx.tools.exec import TIMEOUT_ADVICE
from rx.tools.optional.ask_user import NAME as ASK_USER
from rx.tools.toolbox import OUTPUT_LIMIT

_MOST_INPUT_BYTES = 100_000  # Linux takes 128 KiB in one argument or variable

Move = ev.ProposedCall | ev.StopRequested
Script = Callable[[Sequence[Message]], Move]
"""The next move, from the run's conversation alone, so that a resume makes the same one."""


def ending(ok: bool, said: str) -> ev.StopRequested:
    return ev.StopRequested("done" if ok else "failed", said, FLOW)


class _Scripted(NamedTuple):
    name: str
    script: Script

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        move, nothing = self.script(request.messages), ev.Usage(input_tokens=0, output_tokens=0)
        assert not isinstance(move, ev.StopRequested)
        return ev.ModelReplied(RX, self.name, 0, nothing, calls=[move])

    def advise(self, state: State) -> Sequence[ev.Payload]:
        move = self.script(state.history.messages()) if wants_a_step(state) else None
        return [move] if isinstance(move, ev.StopRequested) else ()


def scripted(settings: ev.RunConfigured, name: str, script: Script) -> Models:
    model = _Scripted(name, script)
    settings = replace(settings, system="", tools=[], model={"provider": RX, "name": name})
    return Models(settings, model, lambda context, heuristics: [model, *heuristics])


def no_model(settings: ev.RunConfigured, name: str) -> Models:
    models = scripted(settings, name, lambda messages: ending(False, "There is no model."))
    # Or a command's output would be cut for the model of whichever stage came before it.
    options = settings.options | {"output_limit": OUTPUT_LIMIT}
    return models._replace(settings=replace(settings, model=models.settings.model, options=options))


def once(name: str, args: ev.Json, said: Callable[[Message], str]) -> Script:
    """One call. It is made again only after the user has cancelled it, by stopping the goal."""

    def script(messages: Sequence[Message]) -> Move:
        result = next((m for m in reversed(messages) if m.role == "tool"), None)
        if result is None or result.status == "cancelled":
            return {"name": name, "args": args}
        return ending(result.status == "ok", said(result))

    return script


def command_script(stage: Stage, inputs: ev.Json) -> Script:
    """Artifacts come as variables, so that no text of a model's is ever read as shell."""
    command, lines = stage.command, []
    for name, value in inputs.items():
        text = value if isinstance(value, str) else orjson.dumps(value).decode()
        lines.append(f"export RX_IN_{name.upper()}={shlex.quote(text.replace(chr(0), ''))}\n")
    if len((prefix := "".join(lines)).encode()) > _MOST_INPUT_BYTES:
        fault = f"Its inputs are over {_MOST_INPUT_BYTES:,} bytes. Pass them in a file instead."
        return lambda messages: ending(False, fault)

    def said(result: Message) -> str:
        output = result.text.strip()
        if result.status == "timeout":
            output = output.replace(TIMEOUT_ADVICE, "Give its stage a `max_time`.")
        if result.status != "ok":
            return f"`{command}` failed:\n{output}"
        return "" if output == "(no output)" else output

    # The stage's own limit ends it, and the tool's must not come first.
    patience = {"timeout_s": 2 * stage.max_time} if stage.max_time else {}
    return once("exec", {"command": prefix + command} | patience, said)


def check_script(messages: Sequence[Message]) -> Move:
    """The kernel runs the check first, and this is asked only once that has failed."""
    text = next((m.text for m in reversed(messages) if m.text.startswith(CHECK_FAILED)), "")
    return ending(False, text.rpartition("\n")[0].strip() or "The check did not run.")


def approval_script(text: str, inputs: ev.Json) -> Script:
    shown = "\n\n".join(f"{name}:\n{as_text(value)}" for name, value in inputs.items())
    args = {"question": text, "about": shown}
    return once(APPROVE, args, lambda result: result.text.removeprefix("Denied. "))


def question_script(text: str) -> Script:
    def said(result: Message) -> str:
        return result.text if result.status == "ok" else f"This needs an answer: {text}"

    return once(ASK_USER, {"question": text}, said)


class ForAPerson(NamedTuple):
    """The gate and the tool of an approval or a question. `--approvals auto` answers neither."""

    clearances: Clearances

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        tier = QUESTION if call.name == ASK_USER else APPROVE
        if state.settings and state.settings.options["approvals"] == "deny":
            reason = "Nobody can answer under --approvals deny."
            return ev.CallReviewed(call.id, FLOW, "deny", reason, tier)
        return ev.CallReviewed(call.id, FLOW, "ask", call.args["question"], tier)

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        unspoken = "Yes." if call.name == ASK_USER else "Approved."
        return ev.ToolFinished(call.id, "ok", self.clearances.said.get(call.id) or unspoken)

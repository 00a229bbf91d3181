"""Asks a model for one tool call, by the same way that a goal takes. The call is never run."""

import time

from rx.app.doctor.finding import Finding, from_message
from rx.core import events as ev
from rx.core.prompt import request_of
from rx.core.state import State, fold
from rx.models.choice import ModelChoice
from rx.models.connect import open_model

_TOOL: ev.ToolSpec = {
    "name": "done",
    "description": "End the task.",
    "parameters": {
        "type": "object",
        "properties": {"summary": {"type": "string"}},
        "required": ["summary"],
    },
}
_TASK = 'Call the tool `done` with the summary "ok".'


def try_a_call(choice: ModelChoice) -> Finding:
    with open_model(choice, say=lambda _: None) as connection:
        spec, began = connection.spec, time.monotonic()
        settings = ev.RunConfigured("Answer with one tool call.", [_TOOL], spec, 1)
        state = fold(fold(State(), ev.GoalStarted(_TASK, "/")), settings)
        outcome = connection.model.reply(request_of(state), lambda *_: None)
        seconds = time.monotonic() - began
    name = choice.model or spec["name"]
    if isinstance(outcome, ev.ModelFailed):
        # A goal goes on in envelope mode.
        is_mild = outcome.kind == "no_tools" and choice.tool_mode == "auto"
        return from_message("call", "warn" if is_mild else "fail", outcome.error, name)
    if outcome.calls:
        message = f"{name} called a tool in {seconds:.1f}s, in {spec['tool_mode']} mode."
        return Finding("call", "ok", message, None, name)
    fix = "Choose a stronger model."
    if spec["tool_mode"] == "native":
        fix = 'Give the server a --tool-call-parser, or set tool_mode = "envelope".'
    return Finding("call", "warn", f"{name} answered, but called no tool.", fix, name)

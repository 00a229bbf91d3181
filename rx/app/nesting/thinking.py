"""`think = true`: a reply says why before it acts.

Many models write no text beside a call, so each tool gets a first argument `thought`, which rx
moves into the reply's text. No gate or tool ever sees it.
"""

from dataclasses import replace
from typing import NamedTuple

from rx.core import events as ev
from rx.core.history import Call
from rx.core.ports import Gate, Model, OnDelta
from rx.core.prompt import Request
from rx.core.state import DONE, State
from rx.tools.registry import validate

_THOUGHT = "thought"
_FIELD = {"type": "string", "description": "What you know so far, and why this call is next."}
_UNTHINKING = f"Not run: say what you know and why this call is next, in `{_THOUGHT}`."


def with_thought(tool: ev.ToolSpec) -> ev.ToolSpec:
    schema = tool["parameters"]
    if _THOUGHT in schema.get("properties", ()):
        return tool
    properties = {_THOUGHT: _FIELD, **schema.get("properties", {})}
    required = [_THOUGHT, *schema.get("required", ())]
    return {**tool, "parameters": schema | {"properties": properties, "required": required}}


def without_thought(tool: ev.ToolSpec) -> ev.ToolSpec:
    schema = tool["parameters"]
    if schema.get("properties", {}).get(_THOUGHT) != _FIELD:
        return tool
    properties = {name: field for name, field in schema["properties"].items() if name != _THOUGHT}
    required = schema["required"][1:]
    return {**tool, "parameters": schema | {"properties": properties, "required": required}}


class ThinkingModel(NamedTuple):
    model: Model

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        reply = self.model.reply(request, on_delta)
        if isinstance(reply, ev.ModelFailed) or reply.cut_off:
            return reply
        plain = [without_thought(tool) for tool in request.tools]
        changed = {tool["name"] for tool in plain if tool not in request.tools}
        thoughts, calls = [reply.text.strip()], []
        for call in reply.calls:
            thought = call["args"].get(_THOUGHT)
            thoughts.append(thought.strip() if isinstance(thought, str) else "")
            if call["name"] in changed and "raw" not in call:
                call = call.copy()
                call.pop("fault", None)
                call["args"] = {k: v for k, v in call["args"].items() if k != _THOUGHT}
                call = validate(call, plain)
            if not any(thoughts) and call["name"] != DONE:
                call = {"fault": _UNTHINKING, **call}
            calls.append(call)
        return replace(reply, text="\n".join(dict.fromkeys(filter(None, thoughts))), calls=calls)


class PlainGate(NamedTuple):
    """A pattern such as `http:*` goes by a tool's first argument."""

    gate: Gate

    def review(self, call: Call, state: State) -> ev.CallReviewed:
        assert state.settings
        plain = replace(state.settings, tools=[without_thought(t) for t in state.settings.tools])
        return self.gate.review(call, state._replace(settings=plain))

"""The baseline's way of asking a model: one fixed prompt, and one fixed schema.

Frozen: every comparison with the baseline rests on these texts and numbers. So nothing here comes
from rx's own prompts or its envelope mode, and nothing that they learn belongs here.
"""

import json
from dataclasses import replace

from rx.core import events as ev
from rx.core.history import Message
from rx.core.ports import OnDelta
from rx.core.prompt import Request
from rx.models.client import HttpModel
from rx.models.proposals import faulty
from rx.models.transcript import Transcript
from rx.models.values import encode, parse_or_none

_TEMPERATURE, _REPLY_TOKENS = 0.2, 2048


def _object(properties: ev.Json, *optional: str) -> ev.Json:
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in properties if name not in optional],
        "additionalProperties": False,
    }


def _tool(name: str, description: str, *optional: str, **types: str) -> ev.ToolSpec:
    parameters = _object({key: {"type": kind} for key, kind in types.items()}, *optional)
    return {"name": name, "description": description, "parameters": parameters}


TOOLS = [
    _tool("exec", "Run a shell command in the workspace.", command="string"),
    _tool("read_file", "Read a text file.", path="string"),
    _tool("write_file", "Create a file, or replace all of it.", path="string", content="string"),
    _tool(
        "edit_file",
        "Replace the text old with new in a file. old must match exactly once, unless all is true.",
        "all",
        path="string",
        old="string",
        new="string",
        all="boolean",
    ),
    _tool("list_dir", "List a folder, by default the workspace.", "path", path="string"),
    _tool(
        "done",
        "Finish. Set success to false if the task could not be done.",
        "success",
        summary="string",
        success="boolean",
    ),
]
SYSTEM = (
    "You are a coding agent. Do the user's task in the workspace folder, using the tools. "
    "Paths are relative to the workspace. Read a file before you change it, and test your work. "
    "Call done only when the task is complete."
)
_FORM = 'Reply with one JSON object: {"tool": NAME, "args": {...}}.'
_PROTOCOL = "\n".join(
    [
        f"{_FORM} You then get its result.\n\nTools:",
        *(
            f"- {tool['name']}({', '.join(tool['parameters']['properties'])}): "
            + tool["description"]
            for tool in TOOLS
        ),
        "\nFor example, to change the port in app.ini to 81, your replies would be, in turn:",
        '{"tool": "read_file", "args": {"path": "app.ini"}}',
        '{"tool": "edit_file", "args": {"path": "app.ini", "old": "port=80", "new": "port=81"}}',
        '{"tool": "done", "args": {"summary": "The port is now 81."}}',
    ]
)
_ACTION = {
    "anyOf": [
        _object({"tool": {"type": "string", "enum": [tool["name"]]}, "args": tool["parameters"]})
        for tool in TOOLS
    ]
}
# A cloud wants one object at the root.
_ONE_OBJECT = _object(
    {
        "tool": {"type": "string", "enum": [tool["name"] for tool in TOOLS]},
        "args": {"anyOf": [tool["parameters"] for tool in TOOLS]},
    }
)


class PlainModel(HttpModel):
    """Uses the model's tool calls where it has them, else JSON actions in a plain chat."""

    def __init__(self, opened: HttpModel) -> None:
        super().__init__(opened.endpoint, opened.why_dead)

    def reply(self, request: Request, on_delta: OnDelta) -> ev.ModelReplied | ev.ModelFailed:
        if request.model["tool_mode"] == "native":
            return super().reply(request, on_delta)
        # Called native and given no tools, the request passes all of envelope mode by.
        model = request.model | {"tool_mode": "native", "max_output_tokens": _REPLY_TOKENS}
        messages = tuple(map(_as_text, request.messages))
        reply = super().reply(Request(model, f"{SYSTEM}\n\n{_PROTOCOL}", [], messages), on_delta)
        if isinstance(reply, ev.ModelFailed):
            return reply
        return replace(reply, text="", calls=[] if reply.cut_off else [_call(reply.text)])

    def _encode(self, request: Request) -> tuple[Transcript, bytes]:
        transcript, body = super()._encode(request)
        if request.tools:
            return transcript, body
        provider, fields = transcript.provider, json.loads(body)
        schema = _ACTION if provider.quirks.takes_union_schema else _ONE_OBJECT
        for name, value in transcript.wire.constraint(schema).items():
            fields[name] = fields.get(name, {}) | value
        if not provider.hosted:
            sampling = fields.get("options") or fields.get("generationConfig") or fields
            sampling["temperature"] = _TEMPERATURE
            if provider.wire == "chat_completions":  # for an unknown server, rx sets no limit
                fields.setdefault(provider.quirks.limit_field, _REPLY_TOKENS)
        return transcript, encode(fields)


def _as_text(message: Message) -> Message:
    if message.role == "tool":
        failed = "" if message.status == "ok" else f" ({message.status})"
        return Message("user", f"Result{failed}:\n{message.text or '(no output)'}")
    actions = (json.dumps({"tool": c.name, "args": c.args}) for c in message.calls)
    return Message(message.role, "\n".join(actions) or message.text)


def _call(text: str) -> ev.ProposedCall:
    match parse_or_none(text):
        case {"tool": str(name), "args": dict(args)}:
            return {"name": name, "args": args}
    return faulty("unknown", text, f"That was no action. {_FORM}")

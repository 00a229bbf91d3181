"""Envelope mode, for a model with no tool calls: each reply is one action, as constrained JSON."""

import json
import re
from collections.abc import Sequence
from typing import Any

from rx.core.events import Json, ProposedCall, ToolSpec
from rx.core.history import Call
from rx.core.state import DONE
from rx.models.proposals import actions_in, call_of, faulty, unfenced
from rx.models.values import as_object, as_text, scrub

_FORM = '{"tool": "NAME", "args": {...}}'
_BOUNDS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems"),
}

# A small model copies the shape of an example, so each way of starting a goal has one.
_EXAMPLES: dict[str, list[tuple[str, Json, str]]] = {
    "Save a shopping list with eggs and tea as list.md": [
        ("write_file", {"path": "list.md", "content": "- eggs\n- tea\n"}, "Created list.md."),
        (DONE, {"summary": "Saved list.md."}, ""),
    ],
    "The date in memo.txt should be in May": [
        ("read_file", {"path": "memo.txt"}, "Due: 3 April"),
        ("edit_file", {"path": "memo.txt", "old": "April", "new": "May"}, "Edited memo.txt."),
        (DONE, {"summary": "The date is now 3 May."}, ""),
    ],
    "Delete the folder old": [
        ("exec", {"command": "rm -r old"}, "(no output)"),
        (DONE, {"summary": "Deleted old."}, ""),
    ],
}
# Where nothing can be changed, those would teach it to report a deed in place of an answer.
_READING_EXAMPLES: dict[str, list[tuple[str, Json, str]]] = {
    "Which port does app.ini set?": [
        ("read_file", {"path": "app.ini"}, "host = localhost\nport = 8080"),
        (DONE, {"summary": "app.ini sets the port 8080."}, ""),
    ],
}


def system_prompt(system: str, tools: Sequence[ToolSpec]) -> str:
    offered = {tool["name"] for tool in tools}
    only_reads = "read_file" in offered and "write_file" not in offered
    examples = [
        _example(goal, steps)
        for goal, steps in (_READING_EXAMPLES if only_reads else _EXAMPLES).items()
        if offered.issuperset(name for name, _, _ in steps)
    ]
    parts = [
        system,
        f"Each reply is one JSON action: {_FORM}. Its result comes in the next message.",
        "Tools:\n" + "\n".join(_described(tool) for tool in tools),
        "Examples:" if examples else "",
        *examples,
    ]
    return "\n\n".join(filter(None, parts))


def _example(goal: str, steps: Sequence[tuple[str, Json, str]]) -> str:
    lines = [goal_text(goal)]
    for name, args, output in steps:
        lines += [_action(name, args), *([result_text(name, output)] if output else [])]
    return "\n".join(lines)


def _described(tool: ToolSpec) -> str:
    required = tool["parameters"].get("required", ())
    properties = as_object(tool["parameters"].get("properties"))
    names = ", ".join(name if name in required else f"{name}?" for name in properties)
    return f"- {tool['name']}({names}): {' '.join(tool['description'].split())}"


def _action(name: str, args: Json, thought: str = "") -> str:
    action = {**({"thought": thought} if thought else {}), "tool": name, "args": args}
    return json.dumps(action, ensure_ascii=False)


def reply_text(text: str, calls: Sequence[Call]) -> str:
    """An earlier reply, as the model would have written it in this mode."""
    actions = [_action(c.name, c.args, "" if n else text) for n, c in enumerate(calls)]
    return "\n".join(actions) or text


def result_text(name: str, output: str) -> str:
    return f"Result of {name}:\n{output}"


def goal_text(goal: str) -> str:
    return f"Goal: {goal}"


def action_schema(tools: Sequence[ToolSpec], *, union: bool) -> Json:
    names = [tool["name"] for tool in tools]
    if not union:  # a cloud wants one object at the root, and some refuse bounds
        forms = [_closed(t, f"#/properties/args/anyOf/{n}") for n, t in enumerate(tools)]
        return _action_of({"enum": names}, {"anyOf": _unbounded(forms)})
    forms = [_closed(t, f"#/anyOf/{n}/properties/args") for n, t in enumerate(tools)]
    return {"anyOf": [_action_of({"enum": [n]}, f) for n, f in zip(names, forms, strict=True)]}


def _closed(tool: ToolSpec, root: str) -> Json:
    parameters: Json = _moved(tool["parameters"], root)
    return ({"additionalProperties": False} if "properties" in parameters else {}) | parameters


def _unbounded(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_unbounded(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _unbounded(value)
        for key, value in schema.items()
        if not (key in _BOUNDS and isinstance(value, int | float))
    }


def _action_of(name: Json, args: Json) -> Json:
    return {
        "type": "object",
        "properties": {"tool": {"type": "string", **name}, "args": args},
        "required": ["tool", "args"],
        "additionalProperties": False,
    }


def _moved(schema: Any, root: str) -> Any:
    """A schema whose references to its own parts still hold once it stands at `root`."""
    if isinstance(schema, list):
        return [_moved(item, root) for item in schema]
    if not isinstance(schema, dict):
        return schema
    moved = {key: _moved(value, root) for key, value in schema.items()}
    if as_text(moved.get("$ref")).startswith("#"):
        moved["$ref"] = root + moved["$ref"][1:]
    return moved


def parse_reply(text: str) -> tuple[str, list[ProposedCall]]:
    """The reply's text and calls. A server may ignore the schema, so anything can arrive."""
    if actions := actions_in(text):
        return scrub(as_text(actions[0].get("thought"))), [call_of(action) for action in actions]
    if not unfenced(text).startswith("{"):
        return text, []
    name = re.search(r'"tool"\s*:\s*"([\w.-]+)"', text)
    fault = f"The reply is not one valid JSON action. Reply with exactly {_FORM}."
    return "", [faulty(name[1] if name else "unknown", text, fault)]

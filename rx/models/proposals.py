"""Calls as models write them. Only what has one possible meaning is accepted; none is repaired."""

import json
import re
from collections.abc import Collection
from typing import Any

from rx.core.events import Json, ProposedCall
from rx.models.values import as_object, as_text, parse, parse_or_none, scrub, why_unloggable

_MAX_NAME_CHARS = 200
_MAX_RAW_CHARS = 4000
_NAME_KEYS, _ARGUMENT_KEYS = ("tool", "name"), ("args", "arguments", "parameters")
_ACTION_KEYS = {*_NAME_KEYS, *_ARGUMENT_KEYS, "thought", "type", "id"}
_OPENING_TAG, _CLOSING_TAG = "<tool_call>", "</tool_call>"


def propose(name: str, arguments: Any, wire_id: str = "") -> ProposedCall:
    """`arguments` is an object, JSON text, or JSON text that was encoded twice."""
    try:
        call = ProposedCall(name=scrub(name[:_MAX_NAME_CHARS]), args=_arguments(arguments))
    except ValueError as error:
        form = 'Send one JSON object, like {"argument": "value"}.'
        call = faulty(name, _as_written(arguments), f"The arguments {error}. {form}")
    if wire_id and len(wire_id) <= _MAX_NAME_CHARS:
        call["wire_id"] = scrub(wire_id)
    return call


def faulty(name: str, written: str, fault: str) -> ProposedCall:
    raw = scrub(written[:_MAX_RAW_CHARS])
    return ProposedCall(name=scrub(name[:_MAX_NAME_CHARS]), args={}, raw=raw, fault=fault)


def _arguments(value: Any) -> Json:
    if isinstance(value, str):
        try:
            value = parse(value) if value.strip() else None
        except ValueError as error:
            raise ValueError(f"are not valid JSON ({error})") from None
    if isinstance(value, str) and isinstance(inner := parse_or_none(value), dict):
        value = inner
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise ValueError("are not a JSON object")
    if reason := why_unloggable(value):
        raise ValueError(f"hold {reason}")
    return value


def _as_written(arguments: Any) -> str:
    try:
        return arguments if isinstance(arguments, str) else json.dumps(arguments)
    except RecursionError:
        return ""


def unfenced(text: str) -> str:
    text = text.strip()
    opening = re.match(r"```[a-z_]*\s*", text, re.IGNORECASE)
    return text[opening.end() : -3].strip() if opening and text[3:].endswith("```") else text


def actions_in(text: str) -> list[Json]:
    """The actions that `text` consists of, bare, fenced or in tags; none if it holds more."""
    text = unfenced(text)
    if text.startswith(_OPENING_TAG) and text.endswith(_CLOSING_TAG):
        inside = text[len(_OPENING_TAG) : -len(_CLOSING_TAG)]
        found = [_tagged(part) for part in re.split(rf"{_CLOSING_TAG}\s*{_OPENING_TAG}", inside)]
    else:
        value = parse_or_none(text) if text.startswith(("{", "[")) else None
        found = value if isinstance(value, list) else [value]
    actions = [as_object(as_object(item).get("function") or item) for item in found]
    return actions if all(_name(a) and a.keys() <= _ACTION_KEYS for a in actions) else []


def _tagged(text: str) -> Any:
    """What stands between the tags: JSON, or the XML-like form of Qwen's templates."""
    function = re.fullmatch(r"(?s)<function=([\w.-]+)>(.*)</function>", text.strip())
    if not function:
        return parse_or_none(text)
    *parameters, rest = function[2].split("</parameter>")
    pairs = [re.fullmatch(r"(?s)<parameter=([\w.-]+)>(.*)", p.lstrip()) for p in parameters]
    if rest.strip() or not all(pairs):
        return None
    values = {p[1]: p[2].removeprefix("\n").removesuffix("\n") for p in pairs if p}
    return {"name": function[1], "arguments": values}


def _name(action: Json) -> str:
    return next(filter(None, (as_text(action.get(key)) for key in _NAME_KEYS)), "")


def call_of(action: Json) -> ProposedCall:
    return propose(_name(action), next((action[k] for k in _ARGUMENT_KEYS if k in action), None))


def calls_in_text(text: str, tools: Collection[str]) -> list[ProposedCall]:
    """Calls that a server left in the text. Untagged JSON may be an answer that only looks so."""
    actions = actions_in(text)
    certain = text.lstrip().startswith(_OPENING_TAG) or all(
        _name(action) in tools and not action.keys().isdisjoint(_ARGUMENT_KEYS)
        for action in actions
    )
    return [call_of(action) for action in actions] if certain and tools else []

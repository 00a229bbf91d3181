"""From what a stage has said to the artifact that its schema asks for."""

import re
from contextlib import suppress
from itertools import islice
from typing import Any

import orjson

from rx.core.events import Json

# Each line is tried once, or a model's run of blank ones would take hours.
_FENCED = re.compile(r"(?i)```(?:json)?[ \t\r]*+\n((?:(?![ \t]*+```).*+\n)*+)[ \t]*+(```)?")
_CUT = re.compile(r"(?m)^\[\.\.\. .* cut\b")  # what a tool leaves in a long output's middle
_FAULTS_NAMED, _FAULT_CHARACTERS = 5, 300
_MOST_DEPTH = 64
UNLOGGABLE = f"holds a date, a number that JSON or 64 bits can't hold, or over {_MOST_DEPTH} levels"


def is_loggable(value: Any) -> bool:
    """Whether the log would give it back as it is."""
    try:
        return _is_shallow(value) and bool(orjson.loads(orjson.dumps(value)) == value)
    except orjson.JSONEncodeError:
        return False


def why_no_schema(schema: Json) -> str | None:
    from jsonschema import Draft202012Validator, SchemaError

    if not is_loggable(schema):
        return f"it {UNLOGGABLE}"
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        return f"at `{'.'.join(map(str, error.path))}`, {error.message:.200}"
    except (OverflowError, RecursionError):
        return "it holds a pattern that is too large or too deep"
    return None


def artifact_in(said: str, schema: Json) -> tuple[Any, str | None]:
    """The artifact, or else why it is none."""
    value = _parsed(said.strip(), schema)
    if value is None and _CUT.search(said):
        return None, "The result is no JSON object: it was too long, and was cut. Make it shorter."
    if value is None:
        return None, "The result is no JSON object."
    if not _is_shallow(value):
        return None, f"The result nests more than {_MOST_DEPTH} levels deep. Flatten it."
    fault = misfit(value, schema)
    return (None, fault) if fault else (value, None)


def _parsed(text: str, schema: Json) -> Json | None:
    """Only where the meaning is certain: the whole text, its one code block, or a lone label."""
    blocks = [block for block, is_closed in _FENCED.findall(text) if is_closed]
    for candidate in (text, *blocks * (len(blocks) == 1)):
        with suppress(orjson.JSONDecodeError):
            if isinstance(value := orjson.loads(candidate), dict):
                return value
    match schema.get("required"):
        case [str(only)] if isinstance(field := schema.get("properties", {}).get(only), dict):
            word = text.strip("\"'`*. ").casefold()
            labels = [each for each in field.get("enum", ()) if str(each).casefold() == word]
            return {only: labels[0]} if len(labels) == 1 else None
    return None


def _is_shallow(value: Any, room: int = _MOST_DEPTH) -> bool:
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return room > 0 and all(_is_shallow(part, room - 1) for part in parts)


def misfit(value: Any, schema: Json) -> str | None:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # With a registry of its own, a `$ref` is never fetched.
    validator = Draft202012Validator(schema, registry=Registry())
    try:
        faults = list(islice(validator.iter_errors(value), _FAULTS_NAMED))
    except (Unresolvable, RecursionError) as error:
        return f"The schema has a `$ref` that leads nowhere: {error!s:.100}"
    lines = [f"{fault.json_path}: {fault.message}"[:_FAULT_CHARACTERS] for fault in faults]
    return f"The result does not fit its schema. {'; '.join(lines)}" if lines else None

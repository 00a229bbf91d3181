"""Which tools there are, and whether a proposed call fits one."""

import json
import os
from functools import cache

from rx.core.events import Json, ProposedCall, ToolSpec

# Generated from `rx.tools.arguments`, so that a run need not pay for importing pydantic.
SPECS_FILE = os.path.join(os.path.dirname(__file__), "specs.json")

# The lowest: the policy judges each call.
DEFAULT_TIERS = {"exec": "write", "read_file": "read", "write_file": "write"}
DEFAULT_TIERS |= {"edit_file": "write", "list_dir": "read", "done": "read"}

_TYPES = {"string": (str,), "boolean": (bool,), "integer": (int,), "number": (int, float)}
_WORDS = {"boolean": "true or false", "integer": "a whole number"}
_LARGEST = 2**53


def built_in_specs() -> dict[str, ToolSpec]:
    with open(SPECS_FILE, "rb") as file:
        return {spec["name"]: spec for spec in json.load(file)}


def default_specs() -> list[ToolSpec]:
    return [spec for name, spec in built_in_specs().items() if name in DEFAULT_TIERS]


@cache
def _schemas() -> dict[str, Json]:
    return {name: spec["parameters"] for name, spec in built_in_specs().items()}


def validate(call: ProposedCall, offered: list[ToolSpec]) -> ProposedCall:
    """The call with its arguments in their declared types, or with a `fault` for the model."""
    name, checked = call["name"], call.copy()
    spec = next((spec for spec in offered if spec["name"] == name), None)
    if spec is None:
        tools = ", ".join(spec["name"] for spec in offered) or "none"
        checked["fault"] = f"There is no tool named {_quote(name)}. The tools are: {tools}."
        return checked
    # A program's own function may have an optional tool's name.
    schema = _schemas()[name] if name in DEFAULT_TIERS else spec["parameters"]
    if fault := call.get("fault"):
        faults = [fault.rstrip(". ")]
    elif schema == _schemas().get(name):
        args, faults = _coerce(name, call["args"], schema)
        if not faults:
            checked["args"] = args
    else:
        # A tool from elsewhere has any schema at all, and checks its own values.
        faults = [f"`{k}` is missing" for k in schema.get("required", ()) if k not in call["args"]]
    if faults:
        checked["fault"] = f"{'; '.join(faults)}. The right form: {_form(name, schema)}"
    return checked


def _coerce(name: str, given: Json, schema: Json) -> tuple[Json, list[str]]:
    args = {key: value for key, value in given.items() if value is not None}
    if not fits_exactly(args, schema):
        from rx.tools.arguments import coerce

        args, wrong = coerce(name, args)
        # An integer beyond 64 bits could not be logged.
        wrong = wrong or [key for key, value in args.items() if _too_large(value)]
        if wrong:
            return given, [_fault(key, args, schema) for key in wrong[:8]]
    whole = {k: int(v) for k, v in args.items() if isinstance(v, float) and v.is_integer()}
    return args | whole, []


def fits_exactly(args: Json, schema: Json) -> bool:
    fields = schema["properties"]
    return all(key in args for key in schema["required"]) and all(
        key in fields
        and type(value) in _TYPES[fields[key]["type"]]
        and ("minimum" not in fields[key] or fields[key]["minimum"] <= value <= _LARGEST)
        for key, value in args.items()
    )


def _too_large(value: object) -> bool:
    return isinstance(value, int | float) and value > _LARGEST


def _fault(key: str, args: Json, schema: Json) -> str:
    field = schema["properties"].get(key)
    if field is None:
        return f"{_quote(key)} is not an argument"
    if key not in args:
        return f"`{key}` is missing"
    if _too_large(args[key]) and "minimum" in field:
        return f"`{key}` is too large"
    least = f" of at least {field['minimum']}" if "minimum" in field else ""
    kind = _WORDS.get(field["type"], f"a {field['type']}")
    return f"`{key}` must be {kind}{least}, not {_quote(args[key])}"


def _quote(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def _form(name: str, schema: Json) -> str:
    required = schema.get("required", ())
    fields = (
        f'"{key}": {field.get("type", "value") if isinstance(field, dict) else "value"}'
        + ("" if key in required else " (optional)")
        for key, field in schema.get("properties", {}).items()
    )
    return f"{name} with the JSON object {{{', '.join(fields)}}}."

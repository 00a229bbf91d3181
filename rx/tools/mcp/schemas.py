"""Makes any input schema a small, plain object schema. It only loosens: the server checks."""

import json
import re
from typing import Any

from rx.core.events import Json
from rx.host.phrases import shortened

LONGEST_SCHEMA, LONGEST_TEXT, DEEPEST, MOST_ARGUMENTS = 20_000, 1000, 12, 200
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_CHOICES = ("allOf", "anyOf", "oneOf")
_NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
_DEFINITION = r"#/(?:\$defs|definitions)/([^/]+)"


def fit_schema(given: object) -> Json:
    """One that is too long loses its inner levels, and then its descriptions."""
    source = given if isinstance(given, dict) else {}
    for depth, text_limit in ((DEEPEST, LONGEST_TEXT), (4, 200), (2, 100), (1, 100), (1, 0)):
        schema = _Fitting(source, text_limit).root(depth)
        if len(json.dumps(schema)) <= LONGEST_SCHEMA:
            return schema
    names = [name for name in schema["properties"] if len(name) <= 64][:MOST_ARGUMENTS]
    return {"type": "object", "properties": {name: {} for name in names}}


class _Fitting:
    def __init__(self, source: Json, text_limit: int) -> None:
        self._source, self._text_limit = source, text_limit
        tables = (source.get(key) for key in ("definitions", "$defs"))
        self._known = {k: v for t in tables if isinstance(t, dict) for k, v in t.items()}

    def root(self, depth: int) -> Json:
        """Providers refuse a choice or a reference at the top, so those are merged into it."""
        top = self._followed(self._source)
        properties: Json = {}
        required: list[str] = []
        parts = [(key, self._followed(p)) for key in _CHOICES for p in _listed(top.get(key))]
        for key, part in [("allOf", top), *parts]:
            fitted = self._fit(part, depth)
            properties |= {
                k: v for k, v in fitted.get("properties", {}).items() if k not in properties
            }
            required += fitted.get("required", ()) if key == "allOf" else ()
        schema: Json = {"type": "object", "properties": properties}
        if required:
            schema["required"] = list(dict.fromkeys(required))
        if not parts and "additionalProperties" in top:
            schema["additionalProperties"] = self._fit(top, depth).get("additionalProperties", True)
        return schema | self._definitions(schema, depth)

    def _definitions(self, schema: Json, depth: int) -> Json:
        used: Json = {}
        waiting = _references(schema)
        while waiting:
            if (name := waiting.pop()) not in used and name in self._known:
                used[name] = self._fit(self._known[name], depth)
                waiting += _references(used[name])
        return {"$defs": used} if used else {}

    def _followed(self, node: Any) -> Json:
        if not isinstance(node, dict):
            return {}
        target = self._known.get(self._named_by(node.get("$ref")) or "")
        return target | node if isinstance(target, dict) else node

    def _named_by(self, reference: object) -> str | None:
        found = re.fullmatch(_DEFINITION, reference) if isinstance(reference, str) else None
        return found[1] if found and found[1] in self._known else None

    def _fit(self, node: Any, depth: int) -> Json:
        """Only well-formed keywords that tell a model something are kept."""
        fitted: Json = {}
        for key, value in node.items() if isinstance(node, dict) else ():
            if (kept := self._plain(key, value)) is not None:
                fitted[key] = kept
            elif key in ("default", "const") and len(json.dumps(value)) <= self._text_limit:
                fitted[key] = value
            elif depth:
                fitted |= self._inner(key, value, depth - 1)
        if "array" in _listed(fitted.get("type")):
            fitted.setdefault("items", {})  # OpenAI refuses an array without
        return fitted

    def _plain(self, key: str, value: Any) -> Any:
        if key == "type":
            kinds = [kind for kind in _TYPES if kind in _listed(value)]
            return kinds[0] if len(kinds) == 1 else kinds or None
        if key == "description" and isinstance(value, str) and self._text_limit:
            return shortened(value, self._text_limit)
        is_sound = (
            (key in _NUMBERS and type(value) in (int, float))
            or (key in _COUNTS and type(value) is int and value >= 0)
            or (key in ("format", "pattern") and isinstance(value, str) and self._text_limit)
            or (key == "enum" and isinstance(value, list) and value and self._text_limit)
        )
        return value if is_sound else None

    def _inner(self, key: str, value: Any, depth: int) -> Json:
        match key, value:
            case "properties", dict():
                return {key: {name: self._fit(inner, depth) for name, inner in value.items()}}
            case "required", list():
                return {key: list(dict.fromkeys(name for name in value if isinstance(name, str)))}
            case "additionalProperties", bool():
                return {key: value}
            case "items" | "additionalProperties", dict():
                return {key: self._fit(value, depth)}
            case "items" | "prefixItems", [_, *_]:
                return {"prefixItems": [self._fit(inner, depth) for inner in value]}
            case "allOf" | "anyOf" | "oneOf", [_, *_]:
                # Loosened branches may overlap, which `oneOf` would refuse.
                return {key.replace("one", "any"): [self._fit(inner, depth) for inner in value]}
            case "$ref", _ if name := self._named_by(value):
                return {key: f"#/$defs/{name}"}
        return {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _references(node: object) -> list[str]:
    if isinstance(node, list):
        return [name for inner in node for name in _references(inner)]
    if not isinstance(node, dict):
        return []
    own = [node["$ref"].rpartition("/")[2]] if isinstance(node.get("$ref"), str) else []
    return own + _references(list(node.values()))

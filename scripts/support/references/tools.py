"""The built-in tools' contracts: as files, and as a page."""

import json
from collections.abc import Iterator

from rx.core.events import Json
from rx.tools.arguments import generate_specs
from rx.tools.optional import OPTIONAL
from rx.tools.registry import DEFAULT_TIERS

from .markdown import code, prose, table

_TIERS = DEFAULT_TIERS | {tool.name: tool.tier for tool in OPTIONAL}

_UNTIMED = ("llm", "ask_user", "delegate")  # they wait on a model or a person


def contract_files() -> dict[str, str]:
    specs = generate_specs()
    files = {f"tools/{spec['name']}.json": {**spec, "tier": _TIERS[spec["name"]]} for spec in specs}
    return {
        name: json.dumps(content, indent=2) + "\n"
        for name, content in {"rx/tools/specs.json": specs, **files}.items()
    }


def page() -> Iterator[str]:
    specs = {spec["name"]: spec for spec in generate_specs()}
    yield "# Built-in tools"
    yield (
        "What the model is told of each, as `rx tools NAME` prints it. A tier is the lowest that a "
        "call can have: the [policy](../policy.md) judges each."
    )
    yield "## Default"
    yield "Every goal has these. [Tools](../tools.md) says how they behave."
    for name in DEFAULT_TIERS:
        yield from _tool(specs[name], "")
    yield "## Optional"
    yield "`--tool NAME` offers one. [Optional tools](../optional-tools.md) says how they behave."
    for tool in OPTIONAL:
        limit = "" if tool.name in _UNTIMED else f" Time limit: {tool.timeout_s:g} s."
        yield from _tool(specs[tool.name], limit)


def _tool(spec: Json, limit: str) -> Iterator[str]:
    schema = spec["parameters"]
    yield f"### {spec['name']}"
    yield prose(spec["description"])
    yield f"Tier: {_TIERS[spec['name']]}.{limit}"
    yield table(
        ["argument", "type", "required", "meaning"],
        (
            [
                code(name),
                field["type"],
                "yes" * (name in schema["required"]),
                prose(field.get("description", "")),
            ]
            for name, field in schema["properties"].items()
        ),
    )

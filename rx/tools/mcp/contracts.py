"""A server's tool as a contract that every provider accepts: one bad tool fails a request."""

import hashlib
import re
from collections.abc import Collection, Sequence

from rx.core.events import Json, ToolSpec
from rx.host.phrases import shortened
from rx.tools.mcp.schemas import fit_schema

LONGEST_NAME, LONGEST_DESCRIPTION = 64, 4000
_ARGUMENT = r"[A-Za-z0-9_.-]{1,64}"


def names_for(prefix: str, own_names: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    """They don't depend on the order of the list, which may differ when a goal is resumed."""
    plain = {own: prefix + re.sub(r"[^A-Za-z0-9_-]", "_", own) for own in own_names}
    names, used = {}, set(taken)
    for own in sorted(own_names, key=lambda own: (plain[own] != prefix + own, own)):
        name, digest = plain[own], own
        while name in used or len(name) > LONGEST_NAME:
            digest = hashlib.sha256(digest.encode()).hexdigest()
            name = f"{plain[own][: LONGEST_NAME - 7]}_{digest[:6]}"
        names[own] = name
        used.add(name)
    return names


def tier_of(tool: Json) -> str:
    """MCP takes a tool to be destructive unless it says otherwise."""
    hints = tool["annotations"] if isinstance(tool.get("annotations"), dict) else {}
    if hints.get("readOnlyHint") is True:
        return "read"
    return "write" if hints.get("destructiveHint") is False else "risky"


def spec_of(name: str, tool: Json) -> ToolSpec:
    about = str(tool.get("description") or tool.get("title") or "").strip() or tool["name"] or name
    schema = fit_schema(tool.get("inputSchema"))
    # Anthropic refuses these as keys of `properties`, but lets a model send them.
    if odd := [key for key in schema["properties"] if not re.fullmatch(_ARGUMENT, key)]:
        required = schema.get("required", [])
        listed = ", ".join(f"`{key}`{' (required)' * (key in required)}" for key in odd)
        about = f"{shortened(about, LONGEST_DESCRIPTION // 2)}\nIt also takes: {listed}."
        schema["properties"] = {k: v for k, v in schema["properties"].items() if k not in odd}
        schema["required"] = [key for key in required if key not in odd]
        schema.pop("additionalProperties", None)
    return ToolSpec(name=name, description=shortened(about, LONGEST_DESCRIPTION), parameters=schema)

"""The `[tools.NAME]` tables of a config file."""

from typing import Any

from rx.app.config.tables import Key, read_keys, read_named
from rx.app.options import one_of, time_limit
from rx.core.events import Json
from rx.tools.optional import OPTIONAL
from rx.tools.registry import DEFAULT_TIERS

_FORM = 'takes a table of settings a tool: [tools.NAME]. To offer tools, write tool = ["NAME"]'
_UNTIMED = {"llm": "waits as long as any request to a model", "ask_user": "waits for a person"}


read_tier = one_of("read", "write", "risky")
KEYS = {
    "tier": Key(
        read_tier,
        "read|write|risky",
        "What the policy acts on. For `git` and `python`, only `risky` changes anything.",
    ),
    "timeout": Key(time_limit, "duration", "Of a call. `llm` and `ask_user` take none."),
}


def read_tools(value: Any) -> dict[str, Json]:
    return read_named(value, _FORM, _settings)


def _settings(name: str, table: dict[str, Any]) -> Json:
    if name in DEFAULT_TIERS:
        raise ValueError("a default tool has no settings. Remove the table")
    if "timeout" in table and name in _UNTIMED:
        raise ValueError(f"`timeout` has no effect, as this tool {_UNTIMED[name]}. Remove it")
    own = {key: value for key, value in table.items() if key not in KEYS}
    optional = next((tool for tool in OPTIONAL if tool.name == name), None)
    if not (own and optional and hasattr(optional.module, "read_settings")):
        return read_keys(table, KEYS)
    shared = read_keys({key: table[key] for key in table.keys() - own}, KEYS)
    return {**optional.module.read_settings(own), **shared}

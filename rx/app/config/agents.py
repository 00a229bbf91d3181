"""The `[agents.NAME]` tables of a config file. No error quotes a value, which may be a secret."""

import re
from typing import Any

from rx.app.config.mcp import PROGRAM_KEYS
from rx.app.config.tables import Key, read_keys, read_named
from rx.app.options import switch, text
from rx.core.events import Json
from rx.tools.agents.rows import BUILT_IN, USUAL, takes_a_model

_FORM = 'takes a table an agent: [agents.NAME] with command = "PROGRAM"'
_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,39}"
KEYS = PROGRAM_KEYS | {
    "model": Key(text, "text", "Its model, unless the stage or `--stage-model` names one."),
    "gated": Key(switch, "boolean", "Only for ACP: false for an agent that acts without asking."),
}


def read_agents(value: Any) -> dict[str, Json]:
    return read_named(value, _FORM, _agent)


def _agent(name: str, table: dict[str, Any]) -> Json:
    if not re.fullmatch(_NAME, name):
        raise ValueError("an agent's name is a letter, then up to 39 letters, digits, `-` and `_`")
    row = read_keys(table, KEYS)
    if name in BUILT_IN and "gated" in row:
        raise ValueError("`gated` is only for an agent that speaks ACP. Remove it")
    if name not in BUILT_IN and "command" not in row:
        raise ValueError("`command` is missing. Name the program that speaks ACP")
    if any("{key}" in word for word in row.get("args", ())):
        raise ValueError("`args` can be read by every process. Put {key} in `env`")
    if name not in BUILT_IN and "model" in row and not takes_a_model(USUAL | row):
        raise ValueError("`model` would not reach it. Put {model} in `args` or `env`")
    return row

"""The `[[hooks]]` of a config file: commands that run on an event, or as a gate before a call."""

from typing import Any, NamedTuple

from rx.app.config.tables import Key, read_keys, texts
from rx.app.event_types import why_no_type
from rx.app.options import text, time_limit

_FORM = 'takes a table a hook: [[hooks]] with run = "COMMAND", and on = "EVENT" or before = "TOOL"'


class Hook(NamedTuple):
    run: str
    on: tuple[str, ...] = ()  # globs over the types of events
    before: tuple[str, ...] = ()  # globs over the names of tools
    timeout: float = 30


def read_hooks(value: Any) -> tuple[Hook, ...]:
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise ValueError(_FORM)
    hooks = []
    for number, table in enumerate(tables, 1):
        try:
            keys = read_keys(table, KEYS)
        except ValueError as error:
            raise ValueError(f"number {number}: {error}") from error
        if "run" not in keys or bool(keys.get("on")) == bool(keys.get("before")):
            raise ValueError(
                f'number {number} needs run = "COMMAND", and either on = "EVENT" or before = "TOOL"'
            )
        hooks.append(Hook(**keys))
    return tuple(hooks)


def _types(value: Any) -> tuple[str, ...]:
    for fault in filter(None, map(why_no_type, texts(value))):
        raise ValueError(fault)
    return texts(value)


KEYS = {
    "run": Key(text, "text", "A shell command."),
    "on": Key(_types, "list", "Run it after each event whose type matches one of these globs."),
    "before": Key(texts, "list", "Or run it as a gate, before each call to a matching tool."),
    "timeout": Key(time_limit, "duration", "How long it may take."),
}

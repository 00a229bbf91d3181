"""Reads the `models` and `route` keys of a config file."""

from typing import Any, NamedTuple

from rx.app.config.tables import Key, read_keys
from rx.app.options import OPTIONS, one_of, switch, text, whole_number

KINDS = ("question", "plan", "code", "debug", "write", "shell")
_FORM = 'takes a list, the preferred model first: ["ollama:qwen3", { model = "openai" }]'

ROUTES = ("goal", "step")
read_route = one_of(*ROUTES)


class Listed(NamedTuple):
    """A model, and what the user knows of it. `None` means not said."""

    model: str
    base_url: str | None = None
    good_for: tuple[str, ...] = ()
    context_window: int | None = None
    effort: str | None = None
    tools: bool | None = None
    vision: bool | None = None

    def __repr__(self) -> str:
        """As `rx trust` shows it."""
        said = {name: value for name, value in self._asdict().items() if value not in (None, ())}
        return repr(said if len(said) > 1 else self.model)

    def options(self) -> dict[str, Any]:
        """The options of a run that the table sets."""
        chosen = {name: getattr(self, name) for name in Listed._fields if name in OPTIONS}
        chosen["tool_mode"] = "envelope" if self.tools is False else None
        return {name: value for name, value in chosen.items() if value}


def read_models(value: Any) -> tuple[Listed, ...]:
    if isinstance(value, dict):  # [models."NAME"], in the manner of [prices."NAME"]
        if not all(isinstance(table, dict) for table in value.values()):
            raise ValueError(_FORM)
        value = [{"model": name, **table} for name, table in value.items()]
    items = value if isinstance(value, list) else [value]
    return tuple(_listed({"model": item} if isinstance(item, str) else item) for item in items)


def _listed(table: Any) -> Listed:
    if not isinstance(table, dict):
        raise ValueError(_FORM)
    if "model" not in table:
        raise ValueError('has a table with no `model`. Add model = "[PROVIDER:]NAME" to it')
    try:
        return Listed(**read_keys(table, KEYS))
    except ValueError as error:
        raise ValueError(f"of {table['model']!s:.80}: {error}") from error


def _name(value: Any) -> str:
    if (name := text(value).strip()) == "auto":
        raise ValueError("must name a model, as `auto` only chooses among them")
    return name


def _kinds(value: Any) -> tuple[str, ...]:
    kinds = tuple(value) if isinstance(value, list) else (value,)
    if not all(kind in KINDS for kind in kinds):
        raise ValueError(f"takes a list of these: {', '.join(KINDS)}")
    return kinds


KEYS = {
    "model": Key(_name, "text", 'As for `-m`. `[models."NAME"]` also makes such a table.'),
    "base_url": Key(text, "text", "Its server."),
    "good_for": Key(_kinds, "list", f"Any of {', '.join(KINDS)}. Default: anything."),
    "context_window": Key(whole_number, "integer", "Its window, in tokens."),
    "effort": Key(OPTIONS["effort"].read, OPTIONS["effort"].metavar, "How hard it thinks."),
    "tools": Key(switch, "boolean", "false: it has no tool calls, and works in envelope mode."),
    "vision": Key(switch, "boolean", "Whether it can see images."),
}

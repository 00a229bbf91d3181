"""A resolved model, as the log records it. It holds no secret, and nothing that varies by run."""

from typing import Literal, NamedTuple

from rx.core.errors import UsageError
from rx.core.events import Json


class Spec(NamedTuple):
    provider: str
    name: str
    base_url: str | None = None
    key_env: str | None = None
    tool_mode: Literal["native", "envelope"] = "native"
    context_window: int | None = None
    effort: str | None = None
    auto_tool_mode: bool = True  # rx chose the mode, and so may change it
    auto_window: bool = True
    can_think: bool = False  # known only where the server reports it
    seed: int | None = None  # set for each further attempt, so that it samples differently

    def as_json(self) -> Json:
        return self._asdict()


def spec_of(data: Json) -> Spec:
    if not (data.get("provider") and data.get("name")):
        raise UsageError("The goal's log names no model. Choose one with -m.")
    return Spec(**{field: data[field] for field in Spec._fields if field in data})

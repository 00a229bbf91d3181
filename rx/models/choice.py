"""What the user asked for, before any server is consulted."""

from typing import Literal, NamedTuple

ToolMode = Literal["auto", "native", "envelope"]


class ModelChoice(NamedTuple):
    model: str | None = None  # [PROVIDER:]NAME
    base_url: str | None = None
    tool_mode: ToolMode = "auto"
    context_window: int | None = None
    effort: str | None = None

"""In `auto` mode, a server that refuses tools gets the same request again in envelope mode."""

from collections.abc import Sequence
from dataclasses import replace

from rx.core.events import Payload
from rx.core.state import State


class EnvelopeFallback:
    def advise(self, state: State) -> Sequence[Payload]:
        settings = state.settings
        if not (settings and state.failure and state.failure.kind == "no_tools"):
            return ()
        if not settings.model.get("auto_tool_mode") or settings.model["tool_mode"] == "envelope":
            return ()
        return (replace(settings, model={**settings.model, "tool_mode": "envelope"}),)

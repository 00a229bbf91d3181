"""What a model in envelope mode gets help with. No other model meets any of it."""

from rx.core.state import State


def is_coached(state: State) -> bool:
    settings = state.settings
    if settings is None or settings.model.get("tool_mode") != "envelope":
        return False
    return bool(settings.options.get("kind", "goal") == "goal")


def is_briefed(state: State) -> bool:
    """Beyond the coached, one that answers a question, if it may read files."""
    settings = state.settings
    if settings is None or settings.model.get("tool_mode") != "envelope":
        return False
    return is_coached(state) or any(tool["name"] == "read_file" for tool in settings.tools)

"""Bits of text that several modules must put alike."""

from collections.abc import Sequence


def label_of(provider: str, name: str) -> str:
    """As -m would name the model."""
    return name if provider == "compatible" else f"{provider}:{name}"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def did_you_mean(name: str, names: Sequence[str]) -> str:
    """A question with a space after it, or nothing if no name is close."""
    from difflib import get_close_matches

    return "".join(f"Did you mean {near}? " for near in get_close_matches(name, names, 1))

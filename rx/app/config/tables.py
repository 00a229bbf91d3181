"""What the config's tables have in common. A reader raises `ValueError` with the right form."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from rx.app.options import Reader, text

T = TypeVar("T")


class Key:
    """A reader, with its row of the manual's reference."""

    def __init__(self, read: Reader, form: str, meaning: str) -> None:
        self.read, self.form, self.meaning = read, form, meaning

    def __call__(self, value: Any) -> Any:
        return self.read(value)


def read_keys(table: Mapping[str, Any], readers: Mapping[str, Reader]) -> dict[str, Any]:
    values = {}
    for key, value in table.items():
        if key not in readers:
            from difflib import get_close_matches

            near = get_close_matches(key, list(readers), 1)
            hint = f"Did you mean `{near[0]}`?" if near else f"It takes {', '.join(readers)}."
            raise ValueError(
                f"`{key:.40}` is no key here. {hint} "
                "A key of the whole file must stand above the first [table]"
            )
        try:
            values[key] = readers[key](value)
        except ValueError as error:
            raise ValueError(f"`{key}` {error}") from error
    return values


def read_named(value: Any, form: str, read: Callable[[str, dict[str, Any]], T]) -> dict[str, T]:
    """Tables such as [profiles.NAME]."""
    if not isinstance(value, dict) or not all(isinstance(row, dict) for row in value.values()):
        raise ValueError(form)
    named = {}
    for name, row in value.items():
        try:
            named[name] = read(name, row)
        except ValueError as error:
            raise ValueError(f"of {name!r:.70}: {error}") from error
    return named


def texts(value: Any) -> tuple[str, ...]:
    """A list, or a lone text."""
    return tuple(map(text, value if isinstance(value, list) else [value]))

"""Markdown that reads the same on the site and in the repository."""

import html
import re
from collections.abc import Iterable, Sequence


def table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Without any column that is empty, and nothing at all if there is no row."""
    if not (rows := list(rows)):
        return ""
    kept = [column for column in range(len(heads)) if any(row[column] for row in rows)]
    lines = [[_cell(row[column]) for column in kept] for row in (heads, *rows)]
    lines.insert(1, ["---"] * len(kept))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(text: str) -> str:
    return re.sub("`([^`]*)`", _span, " ".join(text.split()))


def _span(found: re.Match[str]) -> str:
    """The two renderers disagree on how to escape a bar between backticks."""
    if "|" not in found[1]:
        return found[0]
    return f"<code>{html.escape(found[1], quote=False).replace('|', '&#124;')}</code>"


def prose(text: str) -> str:
    """A terminal's or a model's plain text, with nothing but its code spans read as markup."""
    return re.sub(r"(`[^`]*`)|([*<\[])", lambda found: found[1] or _escaped(found[2]), text)


def _escaped(mark: str) -> str:
    return "&lt;" if mark == "<" else f"\\{mark}"


def code(value: object) -> str:
    return f"`{value}`"


def block(language: str, text: str) -> str:
    if language == "python":  # ruff formats these too, and `ast` writes other quotes
        text = text.replace("'", '"')
    return f"```{language}\n{text}\n```"

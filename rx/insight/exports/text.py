"""Keeps a goal's text as text, and its secrets masked, whatever reads the export."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson

from rx.core.events import Json

Mask = Callable[[str], str]
_FORMULA_STARTS = (*"=+-@", *"\uff1d\uff0b\uff0d\uff20")  # some spreadsheets take the wide forms
# Legal in JSON, but some readers split lines at them, or terminals obey them.
_CONTROLS = re.compile("[\x80-\x9f\u2028-\u202e\u2066-\u2069]")


def masked(value: Any, mask: Mask) -> Any:
    """Text by text: once it is JSON, a secret with a quote or a line break looks different."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, dict):
        return {mask(key): masked(item, mask) for key, item in value.items()}
    return [masked(item, mask) for item in value] if isinstance(value, list) else value


def json_line(value: Json) -> bytes:
    line = orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE)
    if line.isascii():
        return line
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", line.decode()).encode()


def csv_text(columns: Sequence[str], rows: Iterable[Json]) -> str:
    """A gap is an empty cell. Texts are quoted, for readers that split at `;` or a tab too."""
    file = io.StringIO()
    csv.writer(file).writerow(columns)
    for row in rows:
        file.write(",".join(_cell(row[column]) for column in columns) + "\r\n")
    return file.getvalue()


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    is_live = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))
    return '"' + "'" * is_live + value.replace('"', '""') + '"'

"""TOML from a person's file. A refusal names the slips that pasting and Windows bring."""

import re
import tomllib
import unicodedata
from typing import Any

_MOST_KEY_PARTS = 64
# tomllib's time and memory grow with the square of a key's parts.
_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = rf"(?m)(?:^[ \t]*+\[*+|[{{,])(?:{_PART}\.){{{_MOST_KEY_PARTS}}}"


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError` with the cause."""
    if text.count(".") >= _MOST_KEY_PARTS and (key := re.search(_LONG_KEY, text)):
        line = text.count("\n", 0, key.start()) + 1
        raise ValueError(f"a key has more than {_MOST_KEY_PARTS} parts (at line {line})")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{error}{_slip(text, str(error))}") from error


def _slip(text: str, error: str) -> str:
    if not (place := re.search(r"at line (\d+), column (\d+)\)$", error)):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    character = line[int(place[2]) - 1 :][:1]
    if line.lstrip().startswith("```"):
        return ", where a Markdown fence stands"
    if "\\" in line and ("Unescaped" in error or "hex" in error):
        return ". Text with backslashes, such as a Windows path, goes in 'single quotes'"
    if not character.isascii():
        name = unicodedata.name(character, "unnamed").lower()
        return f", where U+{ord(character):04X} ({name}) stands"
    return ""

"""Turns what a program wrote for a terminal into text that a model can read."""

import re

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor movement
    r"|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # titles, links and other strings
    r"|[ -/]*[0-~])"
)
_TO_FIRST_COLUMN = re.compile(r"\x1b\[[01]?G")
_CONTROLS = {
    code: "" if code == 7 else f"\\x{code:02x}"
    for code in (*range(32), *range(127, 160))
    if chr(code) not in "\t\n"
}


def clean(data: bytes) -> str:
    """Valid text with no control character but tab and newline. A redrawn line shows its end."""
    text = data.decode("utf-8", "replace")
    if "\x1b" in text:
        text = _ESCAPE.sub("", _TO_FIRST_COLUMN.sub("\r", text))
    if "\r" in text or "\b" in text:
        text = "\n".join(map(_last_drawing, text.split("\n")))
    return text.translate(_CONTROLS)


def _last_drawing(line: str) -> str:
    if "\r" in line:
        drawings = line.split("\r")
        line = next((part for part in reversed(drawings) if part.strip()), drawings[0])
    if "\b" not in line:
        return line
    cells: list[str] = []
    column = 0
    for character in line:
        if character == "\b":
            column = max(0, column - 1)
        else:
            cells[column : column + 1] = character
            column += 1
    return "".join(cells)

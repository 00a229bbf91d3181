"""A short unified diff for people to watch. Its cost does not grow with the size of the change."""

import re
from typing import AnyStr

_CONTEXT = 3
_COMPARED_LINES = 1000
_SHOWN_LINES = 60
_SHOWN_BYTES = 4000
_LINE_CHARACTERS = 200
_LINE = re.compile("[^\n]*\n|[^\n]+")
_MORE = "... (more not shown)"


def short_diff(before: str, after: str) -> str:
    """Hunks without a file header."""
    if before == after:
        return ""
    from difflib import SequenceMatcher

    start = _start_of_context(before, common_prefix(before, after))
    skipped = before.count("\n", 0, start)
    (old, old_whole), (new, new_whole) = _window(before, start), _window(after, start)
    whole = old_whole and new_whole
    lines: list[str] = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        (_, i, _, j, _), (tag, _, i_end, _, j_end) = group[0], group[-1]
        if lines and not whole and tag != "equal":
            break  # only the two windows end differently, not the files
        lines.append(f"@@ -{_range(skipped, i, i_end)} +{_range(skipped, j, j_end)} @@")
        for tag, i, i_end, j, j_end in group:
            lines += _marked(" " if tag == "equal" else "-", old[i:i_end])
            lines += _marked("+", [] if tag == "equal" else new[j:j_end])
    same_end = whole or _same_rest(before, after, start, old)
    return _capped(lines, complete=same_end)


def common_prefix(one: AnyStr, other: AnyStr) -> int:
    """Its length, found by whole blocks so that a huge file costs little."""
    length, step = 0, 1 << 16
    while step:
        part = one[length : length + step]
        if len(part) == step and other.startswith(part, length):
            length += step
        else:
            step //= 2
    return length


def _start_of_context(text: str, position: int) -> int:
    for _ in range(_CONTEXT + 1):
        position = text.rfind("\n", 0, position)
        if position < 0:
            break
    return position + 1


def _window(text: str, start: int) -> tuple[list[str], bool]:
    lines: list[str] = []
    for line in _LINE.finditer(text, start):
        if len(lines) == _COMPARED_LINES:
            return lines, False
        lines.append(line[0])
    return lines, True


def _same_rest(before: str, after: str, start: int, compared: list[str]) -> bool:
    rest = before[start + sum(map(len, compared)) :]
    return bool(rest) and after.endswith(rest)


def _range(skipped: int, start: int, end: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _marked(sign: str, lines: list[str]) -> list[str]:
    marked = []
    for line in lines[:_SHOWN_LINES]:
        text = line[: _LINE_CHARACTERS + 1].removesuffix("\n")
        marked.append(sign + (text if len(text) <= _LINE_CHARACTERS else f"{text[:-1]}..."))
        if not line.endswith("\n"):
            marked.append("\\ No newline at end of file")
    return marked


def _capped(lines: list[str], *, complete: bool) -> str:
    size = 0
    for count, line in enumerate(lines):
        size += len(line.encode("utf-8", "replace")) + 1
        if count == _SHOWN_LINES or size > _SHOWN_BYTES:
            return "\n".join([*lines[:count], _MORE])
    return "\n".join(lines if complete else [*lines, _MORE])

"""Finds the headings of prose and the definitions of code, and parts a text at them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from rx.memory.passages import Section

_LONGEST_NAME, _LONGEST_LINE = 100, 400


class Mark(NamedTuple):
    position: int  # of the line that a section starts with
    depth: int
    name: str


def part(lines: Sequence[str], numbers: Sequence[int], marks: Iterable[Mark]) -> Iterator[Section]:
    """A section of a single line, such as a heading straight above another, joins the next."""
    start, trail = 0, list[Mark]()
    for mark in (*marks, None):
        end = mark.position if mark else len(lines)
        written = sum(any(map(str.isalnum, line)) for line in lines[start:end])
        if written > 1 or not mark or (written and not trail):
            heading = " > ".join(each.name[:_LONGEST_NAME] for each in trail if each.name)
            yield Section("\n".join(lines[start:end]), numbers[start:end], heading)
            start = end
        if mark:
            trail = [*(each for each in trail if each.depth < mark.depth), mark]


def sections_of(text: str, suffix: str) -> Iterator[Section]:
    lines, find = text.split("\n"), _FINDERS.get(suffix)
    if find is None and text.startswith("#!"):
        find = _definitions
    return part(lines, range(1, len(lines) + 1), find(lines) if find else ())


_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HASHES = re.compile(r" {0,3}(#{1,6})\s+(\S.*)")


def _markdown(lines: Sequence[str]) -> Iterator[Mark]:
    fence, rules = "", [n for n, line in enumerate(lines[:200]) if line.rstrip() == "---"]
    after_front_matter = rules[1] + 1 if len(rules) > 1 and rules[0] == 0 else 0
    for position in range(after_front_matter, len(lines)):
        line = lines[position][:_LONGEST_LINE]
        if fence:
            is_closed = line.strip().startswith(fence) and not line.strip().strip(fence[0])
            fence = "" if is_closed else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif heading := _HASHES.match(line):
            yield Mark(position, len(heading[1]), re.sub(r"\s#+$", "", heading[2].rstrip()))
        elif rule := _underline(lines, position, "=-"):
            yield Mark(position, 1 if rule == "=" else 2, line.strip())


def _underline(lines: Sequence[str], position: int, characters: str) -> str:
    """The character that underlines this line, if it stands alone as a title does."""
    below = lines[position + 1].rstrip() if position + 1 < len(lines) else ""
    if len(below) < 3 or below[0] not in characters or below.strip(below[0]):
        return ""
    title, above = lines[position], lines[position - 1].strip() if position else ""
    is_title = len(title) < _LONGEST_LINE and any(map(str.isalnum, title))
    return below[0] if is_title and above in ("", below) else ""


def _underlined(lines: Sequence[str]) -> Iterator[Mark]:
    """As in reStructuredText, the depth of a rule is the order of its first use."""
    depths: dict[str, int] = {}
    for position, line in enumerate(lines):
        if rule := _underline(lines, position, "=-~^*#+\"'`"):
            is_overlined = bool(position and lines[position - 1].strip())
            depth = depths.setdefault(rule * (1 + is_overlined), len(depths))
            yield Mark(position - is_overlined, depth, line.strip())


def _prefixed(pattern: str, depth: Callable[[str], int] = len) -> "_Finder":
    def find(lines: Sequence[str]) -> Iterator[Mark]:
        for position, line in enumerate(lines):
            if found := re.match(pattern, line[:_LONGEST_LINE]):
                yield Mark(position, depth(found[1]), found[2].strip())

    return find


_MODIFIER = (
    r"(?:export|default|pub(?:\([\w ]+\))?|public|private|protected|internal|static|abstract|final"
    r"|async|unsafe|override|open|sealed|data|inline|extern|local|suspend|partial|const|typedef)\s+"
)
_KEYWORD = (
    r"def|defp|defmodule|class|function\*?|func|fn|fun|sub|struct|enum|union|interface|trait|impl"
    r"|module|namespace|object|record|protocol|extension"
)
_STATEMENT = r"(?:if|else|elif|for|foreach|while|switch|catch|return|with|new|do|try|match|await)\b"
_DEFINITION = re.compile(
    rf"\s*(?:{_MODIFIER})*(?:{_KEYWORD})(?:<[^>]*>)?\s+(?:\([^)]*\)\s*)?([\w$.:]*[\w$])"
    r"\s*(?:[(<{:\[]|$|(?:do|for|extends|implements|where)\b)"
    rf"|(?:{_MODIFIER})*type\s+(\w+)"
    r"|(?:export\s+)?(?:const|let|var)\s+([\w$]+)[^=]*=\s*(?:async\s*)?(?:function\b|.*=>)"
    r"|(?i:create\s+(?:or\s+replace\s+)?(?:table|view|function|procedure|trigger)\s+"
    r"(?:if\s+not\s+exists\s+)?)([\w.\"`]+)"
)
# C and its kin have no keyword: a name and its parameters, before an opening brace.
_SIGNATURE = re.compile(rf"\s*(?!{_STATEMENT})(?:[\w<>\[\],.*&:?]+\s+)*[*&]*([\w$:~]+)\s*\([^;]*$")
_PREAMBLE = ("#", "//", "/*", "*", "@", "--", "[", "template")


def _definitions(lines: Sequence[str]) -> Iterator[Mark]:
    around: list[tuple[int, bool]] = []  # each open definition's depth, and whether it holds others
    last = -1
    for position, line in enumerate(lines):
        if len(line) > _LONGEST_LINE or not (name := _defined(lines, position)):
            continue
        depth = len(line) - len(line.lstrip())
        around = [each for each in around if each[0] < depth]
        if around and not around[-1][1]:
            continue  # a function's own helpers stay with it
        around.append((depth, "(" not in line or bool(re.search(r"\b(class|impl)\b", line))))
        start = position
        while start > last + 1 and lines[start - 1].lstrip().startswith(_PREAMBLE):
            start -= 1
        last = position
        yield Mark(start, depth, name)


def _defined(lines: Sequence[str], position: int) -> str | None:
    line = lines[position].rstrip()
    if found := _DEFINITION.match(line):
        return found[found.lastindex or 0]
    below = lines[position + 1].strip() if position + 1 < len(lines) else ""
    has_body = line.endswith("{") or below == "{"
    if has_body and 0 < line.count("(") == line.count(")") and (found := _SIGNATURE.match(line)):
        return found[1]
    return None


_Finder = Callable[[Sequence[str]], Iterator[Mark]]
_CODE = (
    "py pyi pyx js jsx mjs cjs ts tsx vue svelte go rs java kt kts scala groovy cs swift dart c h "
    "cc cpp cxx hpp hh m mm rb php pl pm lua ex exs jl zig sh bash zsh ps1 sql proto"
)
_LATEX_DEPTHS = ("part", "chapter", "section", "subsection", "subsubsection")
_FINDERS: dict[str, _Finder] = {
    **dict.fromkeys(("md", "markdown", "mdx", "qmd", "rmd"), _markdown),
    **dict.fromkeys(("rst", "txt", "text"), _underlined),
    **dict.fromkeys(_CODE.split(), _definitions),
    "org": _prefixed(r"(\*+)\s+(\S.*)"),
    "adoc": _prefixed(r"(=+)\s+(\S.*)"),
    "tex": _prefixed(rf"\s*\\({'|'.join(_LATEX_DEPTHS)})\*?\{{([^}}]*)", _LATEX_DEPTHS.index),
}

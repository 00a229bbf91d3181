"""Globs over a workspace, read much as .gitignore reads them."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_WILD = re.compile(r"[*?\[]")
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_TOKEN = re.compile(r"\*+|\?|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)


class Glob(NamedTuple):
    root: str  # the part without wildcards, where a search can begin
    pattern: re.Pattern[str]  # over a path relative to the workspace
    names: frozenset[str]


def parse_globs(workspace: str, glob: str) -> Iterator[Glob]:
    """A glob without a slash matches at any depth, and a folder stands for all that it holds."""
    # A real name may look like a pattern, as `app/[id].tsx` does.
    literal = os.path.lexists(os.path.join(workspace, glob))
    if not literal and (braces := _BRACES.search(glob)):
        for choice in braces[1].split(","):
            yield from parse_globs(
                workspace, glob[: braces.start()] + choice + glob[braces.end() :]
            )
    elif glob:
        anywhere = "/" not in glob.rstrip("/") and glob.rstrip("/") not in ("", ".", "..")
        parts = _relative(workspace, glob).split("/")
        if anywhere:
            yield _compile(["**", *parts], wild=True)
        if literal or not anywhere:
            yield _compile(parts, wild=not literal)


def _relative(workspace: str, glob: str) -> str:
    if not os.path.isabs(glob):
        return os.path.normpath(glob)
    for base in (workspace, os.path.realpath(workspace)):
        if f"{glob}/".startswith(f"{base}/"):
            return os.path.relpath(glob, base)
    # In .gitignore a leading slash means the top, and people write it from habit.
    top = glob.lstrip("/").split("/")[0]
    if os.path.lexists(f"/{top}") and not os.path.lexists(os.path.join(workspace, top)):
        return os.path.relpath(glob, os.path.realpath(workspace))
    return os.path.normpath(glob.lstrip("/"))


def _compile(parts: list[str], *, wild: bool) -> Glob:
    parts = [part for part in parts if part != "."]
    fixed = next((i for i, part in enumerate(parts) if wild and _WILD.search(part)), len(parts))
    pieces = [f"{re.escape(part)}/" for part in parts[:fixed]]
    pieces += ["(?:[^/]+/)*" if part == "**" else f"{_regex(part)}/" for part in parts[fixed:]]
    pattern = re.compile("".join(pieces), re.DOTALL)
    return Glob("/".join(parts[:fixed]), pattern, frozenset(parts))


def _regex(part: str) -> str:
    return "".join(map(_translate, _TOKEN.findall(part)))


def _translate(token: str) -> str:
    if token[0] in "*?":
        return "[^/]*" if token[0] == "*" else "[^/]"
    if len(token) == 1:
        return re.escape(token)
    from fnmatch import translate

    choice = translate(token.replace("[^", "[!", 1)).removesuffix(r"\Z").removesuffix(r"\z")
    return f"(?!/){choice}"


def matches(glob: Glob, path: str) -> bool:
    """The path, or a folder above it."""
    return glob.pattern.match(f"{path}/") is not None

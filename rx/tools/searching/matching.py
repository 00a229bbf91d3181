"""What the resident does. It answers with positions alone."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice

from rx.core.events import Json
from rx.tools.files.globs import matches, parse_globs
from rx.tools.result import Result, ToolError

# grep's classes, which Python would read as a set of their letters.
_CLASSES = {
    "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:upper:]": "A-Z",
    "[:lower:]": "a-z",
    "[:digit:]": "0-9",
    "[:xdigit:]": "0-9a-fA-F",
    "[:space:]": r"\s",
    "[:blank:]": r" \t",
    "[:punct:]": r"!-/:-@\[-`{-~",
}


def match_names(payload: Json) -> Result:
    """Each file comes as its names below each of the `folders`. Finds their indexes."""
    glob = payload["glob"].removeprefix("!")
    wanted = glob == payload["glob"]
    globs = [list(parse_globs(folder, glob)) for folder in payload["folders"]]

    def fits(names: list[str]) -> bool:
        pairs = zip(globs, names, strict=True)
        return any(matches(each, name) for some, name in pairs for each in some)

    found = [index for index, names in enumerate(payload["files"]) if fits(names) == wanted]
    return Result("", details={"found": found})


def match_lines(payload: Json) -> Result:
    """Finds the text, line and column of the first match in each line, all counted from 0."""
    regex = _compile(payload)

    def found() -> Iterator[tuple[int, int, int]]:
        for index, text in enumerate(payload["texts"]):
            if not payload["literal"] or regex.search(text):
                lines = text.removesuffix("\n").split("\n")
                for number, match in enumerate(map(regex.search, lines)):
                    if match:
                        yield index, number, match.start()

    return Result("", details={"found": list(islice(found(), payload["most"]))})


def _compile(payload: Json) -> re.Pattern[str]:
    pattern = payload["pattern"]
    if payload["literal"]:
        pattern = re.escape(pattern)
    else:
        pattern = re.sub(r"\[:\w+:\]", lambda name: _CLASSES.get(name[0], name[0]), pattern)
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(pattern, re.IGNORECASE if payload["ignore_case"] else 0)
    except (re.error, RecursionError, OverflowError) as error:
        raise ToolError(
            f"`pattern` is no regular expression: {error}. For plain text, set `literal`."
        ) from error

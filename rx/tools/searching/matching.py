"""What the resident does. It answers with positions alone."""

import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from rx.core.events import Json
from rx.tools.files.globs import matches, parse_globs
from rx.tools.result import Result, ToolError

_CPU_S, _CPU_S_A_CHARACTER = 0.5, 1e-6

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


class _TooSlow(Exception):
    """A pattern backtracks without end."""


@contextmanager
def _in_time_for(characters: int) -> Iterator[None]:
    """CPU time, which a busy machine does not use up. `re` looks for signals while it matches."""

    def give_up(*_: object) -> None:
        raise _TooSlow

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_S + characters * _CPU_S_A_CHARACTER)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def match_names(payload: Json) -> Result:
    """Each file comes as its names below each of the `folders`. Finds their indexes."""
    glob = payload["glob"].removeprefix("!")
    wanted = glob == payload["glob"]

    def fits(names: list[str]) -> bool:
        pairs = zip(globs, names, strict=True)
        return any(matches(each, name) for some, name in pairs for each in some)

    try:
        with _in_time_for(sum(len(name) for names in payload["files"] for name in names)):
            globs = [list(parse_globs(folder, glob)) for folder in payload["folders"]]
            found = [index for index, names in enumerate(payload["files"]) if fits(names) == wanted]
    except (_TooSlow, RecursionError) as error:
        raise ToolError("`glob` takes too long to match. Use fewer * and {,}.") from error
    return Result("", details={"found": found})


def match_lines(payload: Json) -> Result:
    """Finds the text, line and column of the first match in each line, all counted from 0.

    A text that takes too long is `slow`, and `patience` says how many may be.
    """
    regex, most = _compile(payload), payload["most"]
    found: list[tuple[int, int, int]] = []
    slow: list[int] = []
    for index, text in enumerate(payload["texts"]):
        if len(found) == most or len(slow) == payload["patience"]:
            break
        try:
            with _in_time_for(len(text)):
                if not payload["literal"] or regex.search(text):
                    lines = enumerate(map(regex.search, text.removesuffix("\n").split("\n")))
                    hits = ((index, number, match.start()) for number, match in lines if match)
                    found.extend(islice(hits, most - len(found)))
        except _TooSlow:
            slow.append(index)
    return Result("", details={"found": found, "slow": slow})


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

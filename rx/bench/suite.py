"""Reads and checks a suite of goals. docs/bench.md describes the file."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rx.core.errors import UsageError
from rx.host.text import decode_text
from rx.host.toml import parse_toml

VERSION = 1
BUILT_IN = Path(__file__).with_name("everyday.toml")
_TIMEOUT_S, _MOST_MB = 30, 32
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,59}")
_TEXTS = ("name", "goal", "check", "test", "python_test", "solution")
_KEYS = (*_TEXTS, "tags", "protect", "files", "timeout_s")
# Code under test that exits with 0 while it is imported must not pass for that.
_TO_ITS_END = """import sys
try:
    exec(compile(sys.argv.pop(), "<hidden test>", "exec"), {"__name__": "hidden_test"})
except SystemExit:
    sys.exit("The test was ended early.")"""


class Goal(NamedTuple):
    name: str
    text: str
    tags: tuple[str, ...]
    files: dict[str, str]
    check: str | None
    protect: tuple[str, ...]
    test: str  # this and the solution are whole commands
    solution: str | None
    timeout_s: float


class Suite(NamedTuple):
    hidden: list[Path]  # its own file, and the others that give its answers away
    goals: list[Goal]


def read_suite(path: Path) -> Suite:
    try:
        raw = _parsed(path)
        goals, others = _goals(raw), (path.parent / other for other in _texts(raw, "hide"))
        return Suite([file.resolve() for file in (path, *others)], goals)
    except OSError as error:
        raise UsageError(
            f"Could not read the suite {path}: {error.strerror}. "
            "Name a TOML file, or none for the built-in suite."
        ) from error
    except ValueError as error:
        raise UsageError(f"{path}: {error}.") from error


def _parsed(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read((_MOST_MB << 20) + 1)
    if len(data) > _MOST_MB << 20:
        raise UsageError(f"{path} is over {_MOST_MB} MB. Split it into smaller suites.")
    try:
        return parse_toml(decode_text(data))
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML: {error}. Mend it.") from error


def choose(suite: Suite, names: Sequence[str], tags: Sequence[str]) -> Suite:
    """The goals that have one of the names, if any are given, and all of the tags."""
    for what, wanted, known in (
        ("goal", names, [goal.name for goal in suite.goals]),
        ("tag", tags, [tag for goal in suite.goals for tag in goal.tags]),
    ):
        for word in (word for word in wanted if word not in known):
            raise UsageError(f"The suite has no {what} {_unknown(word, known)}. --list shows all.")
    named = [goal for goal in suite.goals if goal.name in names or not names]
    if not (chosen := [goal for goal in named if set(tags) <= set(goal.tags)]):
        raise UsageError("No goal fits every --goal and --tag. --list shows the goals' tags.")
    return suite._replace(goals=chosen)


def _unknown(word: str, known: Collection[str]) -> str:
    nearest = get_close_matches(word, known, n=1)
    return repr(word) + (f" (the nearest is {nearest[0]!r})" if nearest else "")


def _goals(raw: dict[str, Any]) -> list[Goal]:
    version = raw.get("version")
    if version is None:
        raise ValueError(f"it has no version number. Start it with `version = {VERSION}`")
    if type(version) is not int or version < 1:
        raise ValueError(f"`version` is {version!r:.20}. Write version = {VERSION}")
    if version > VERSION:
        raise ValueError(f"it has version {version}, and this rx reads {VERSION}. Use a newer rx")
    for key in raw.keys() - {"version", "hide", "goals"}:
        raise ValueError(f"there is no key {key!r} at the top. Put each goal under [[goals]]")
    tables = raw.get("goals")
    if not (tables and isinstance(tables, list) and all(isinstance(t, dict) for t in tables)):
        raise ValueError("it has no goals. Put each under [[goals]]")
    goals = []
    for number, table in enumerate(tables, 1):
        try:
            goals.append(_goal(table))
        except ValueError as error:
            name = f" ({table['name']})" if isinstance(table.get("name"), str) else ""
            raise ValueError(f"goal {number}{name}: {error}") from error
    name, uses = Counter(goal.name for goal in goals).most_common(1)[0]
    if uses > 1:
        raise ValueError(f"{uses} goals are named {name}. Give each its own name")
    return goals


def _goal(table: dict[str, Any]) -> Goal:
    for key, value in table.items():
        if key not in _KEYS:
            raise ValueError(f"there is no key {_unknown(key, _KEYS)}")
        if key in _TEXTS and not _is_text(value):
            raise ValueError(f"`{key}` must be a text in quotes, and not empty")
    for key in (key for key in ("name", "goal") if key not in table):
        raise ValueError(f"`{key}` is missing. Add it above [goals.files]")
    if not _NAME.fullmatch(table["name"]):
        raise ValueError("`name` takes up to 60 small letters, digits, `-`, `_` and `.`")
    if ("test" in table) == ("python_test" in table):
        raise ValueError("it needs one hidden test, `test` or `python_test`, above [goals.files]")
    if table.get("protect") and "check" not in table:
        raise ValueError("`protect` needs a `check`")
    timeout_s = table.get("timeout_s", _TIMEOUT_S)
    if type(timeout_s) not in (int, float) or not 0 < timeout_s < math.inf:
        raise ValueError("`timeout_s` must be a number of seconds above zero, without quotes")
    python = table.get("python_test")
    return Goal(
        table["name"],
        table["goal"].strip(),
        _texts(table, "tags"),
        _files(table.get("files", {})),
        table.get("check", "").strip() or None,
        _texts(table, "protect"),
        python_command(python) if python else _script(table["test"]),
        _script(table["solution"]) if "solution" in table else None,
        timeout_s,
    )


def python_command(code: str) -> str:
    return shlex.join(["python3", "-c", _TO_ITS_END, code])


def _script(text: str) -> str:
    return shlex.join(["bash", "-ec", text])


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _texts(table: dict[str, Any], key: str) -> tuple[str, ...]:
    values = table.get(key, [])
    if not (isinstance(values, list) and all(map(_is_text, values))):
        raise ValueError(f'`{key}` must be a list of texts, such as ["a", "b"]')
    return tuple(values)


def _files(table: object) -> dict[str, str]:
    if not isinstance(table, dict):
        raise ValueError("`files` must be a table of paths and their contents")
    files: dict[str, str] = {}
    for name, content in table.items():
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
            raise ValueError(f"the file {name!r} is not inside the workspace. Use a path like a/b")
        if name in _KEYS and name != "test":
            raise ValueError(f'`{name}` stands among the files. Move it up, or write "./{name}"')
        if not isinstance(content, str):
            raise ValueError(f'the file {name!r} needs a text. Quote a name with a dot: "a.py"')
        if str(path) in files:
            raise ValueError(f"the file {name!r} is given twice")
        files[str(path)] = content
    for name in files:
        for folder in (f for f in map(str, PurePosixPath(name).parents) if f in files):
            raise ValueError(f"{folder!r} is both a file and the folder of {name!r}")
    return files

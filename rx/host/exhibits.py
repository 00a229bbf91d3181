"""How rx shows a workspace to a small model: as text that can also be read back from the log."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

SOURCE = "workspace"  # of the messages that hold such text
TABLES = (".csv", ".tsv", ".json", ".jsonl")
_CODE = (".py", ".sh", ".js", ".ts", ".rb", ".rs", ".c", ".cpp", ".h", ".go", ".java", ".php")
_LANGUAGES = {
    ".py": "python",
    ".sh": "bash",
    ".js": "javascript",
    ".ts": "typescript",
    ".rb": "ruby",
    ".rs": "rust",
    ".md": "markdown",
    ".yml": "yaml",
    **{f".{name}": name for name in ("c", "cpp", "css", "csv", "go", "html", "ini", "java")},
    **{f".{name}": name for name in ("json", "php", "sql", "toml", "xml", "yaml")},
}
_LISTS = {
    "files": "Files",
    "missing": "Not there yet",
    "gone": "Gone",
    "protected": "Not to be changed",
}
_NONE, _MORE, _START = "(none)", "(and more)", " (only its start)"
_EXHIBIT = re.compile(rf"^(.+?)({re.escape(_START)})?:\n(`{{3,}})\w*\n((?s:.*?))^\3$", re.MULTILINE)


class Exhibit(NamedTuple):
    path: str
    text: str
    is_whole: bool = True


class Showing(NamedTuple):
    files: Sequence[str] | None = None  # None: as they were
    has_more: bool = False
    missing: Sequence[str] = ()  # the user has named them
    gone: Sequence[str] = ()
    protected: Sequence[str] = ()
    exhibits: Sequence[Exhibit] = ()


def is_showable(path: str) -> bool:
    return path.isprintable() and not re.search(r", |: |[`\\]|^[ (]|[ )]$", path)


def is_code(path: str) -> bool:
    return path.endswith(_CODE)


def is_data(path: str) -> bool:
    return path.endswith((*TABLES, ".log", ".txt"))


def language_of(path: str) -> str:
    return _LANGUAGES.get(posixpath.splitext(path)[1].lower(), "text")


def fence_for(text: str) -> str:
    runs = re.findall(r"(?m)^`{3,}", text)
    return "`" * max([3, *(len(run) + 1 for run in runs)])


def with_final_newline(text: str) -> str:
    return text if text[-1:] in ("", "\n") else text + "\n"


def fenced(text: str, language: str) -> str:
    fence = fence_for(text)
    return f"{fence}{language}\n{with_final_newline(text)}{fence}"


def write_showing(showing: Showing) -> str:
    files = showing.files
    listed = () if files is None else [*files, *[_MORE] * showing.has_more] or [_NONE]
    lists = showing._asdict() | {"files": listed}
    head = "\n".join(f"{title}: {', '.join(lists[k])}" for k, title in _LISTS.items() if lists[k])
    return "\n\n".join(filter(None, [head, *map(_write_exhibit, showing.exhibits)]))


def _write_exhibit(exhibit: Exhibit) -> str:
    path, text, is_whole = exhibit
    return f"{path}{'' if is_whole else _START}:\n{fenced(text, language_of(path))}"


def read_showing(text: str) -> Showing:
    found = list(_EXHIBIT.finditer(text))
    head = text[: found[0].start()] if found else text
    lists = {
        title: names.split(", ")
        for title, _, names in (line.partition(": ") for line in head.split("\n"))
    }
    files, missing, gone, protected = (lists.get(title, []) for title in _LISTS.values())
    return Showing(
        _without_marks(files) if files else None,
        _MORE in files,
        missing,
        gone,
        protected,
        [Exhibit(match[1], match[4], not match[2]) for match in found],
    )


def _without_marks(names: Iterable[str]) -> list[str]:
    return [name for name in names if name not in (_NONE, _MORE)]

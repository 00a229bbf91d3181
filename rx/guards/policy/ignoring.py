"""Reads git's ignore files. git itself isn't asked: a repository's config can make it run code."""

import os
import re
import stat
from fnmatch import translate
from typing import NamedTuple

_LARGEST_FILE = 200_000


class _Line(NamedTuple):
    base: str
    names: "list[re.Pattern[str] | None]"  # None for `**`
    keeps: bool
    folders_only: bool


class Ignored:
    def __init__(self, workspace: str, home: str) -> None:
        top = workspace
        while top != "/" and not os.path.lexists(f"{top}/.git"):
            top = os.path.dirname(top)
        self._top = workspace if top == "/" else top
        config = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
        files = (
            f"{config}/git/ignore",
            f"{self._top}/.git/info/exclude",
            f"{self._top}/.gitignore",
        )
        self._lines = {self._top: [line for file in files for line in _read(file, self._top)]}
        self._folders: dict[str, bool] = {}

    def __call__(self, path: str, is_folder: bool) -> bool:
        if len(path) <= len(self._top):
            return False
        parent = os.path.dirname(path)
        if parent not in self._folders:
            self._folders[parent] = self(parent, True)
        if self._folders[parent]:
            return True
        name = os.path.basename(path)
        for line in reversed(self._lines_in(parent)):
            if (last := line.names[-1]) and not last.match(name):
                continue
            names = path[len(line.base) :].lstrip("/").split("/")
            if (is_folder or not line.folders_only) and _matches(line.names, names):
                return not line.keeps
        return False

    def _lines_in(self, folder: str) -> list[_Line]:
        if folder not in self._lines:
            above = self._lines_in(os.path.dirname(folder))
            self._lines[folder] = above + _read(f"{folder}/.gitignore", folder)
        return self._lines[folder]


def _read(path: str, base: str) -> list[_Line]:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # opening a pipe would wait for ever
            return []
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            texts = [text.rstrip() for text in file.read(_LARGEST_FILE).splitlines()]
    except OSError:
        return []
    lines = []
    for text in texts:
        if text and not text.startswith("#"):
            glob = text.removeprefix("!").replace("\\", "").replace("[^", "[!").rstrip("/")
            globs = glob.lstrip("/").split("/") if "/" in glob else ["**", glob]
            names = [None if each == "**" else re.compile(translate(each)) for each in globs]
            lines.append(_Line(base, names, text.startswith("!"), text.endswith("/")))
    return lines


def _matches(globs: "list[re.Pattern[str] | None]", names: list[str]) -> bool:
    reached = {0}  # how many names the globs so far can have consumed
    for position, glob in enumerate(globs, 1):
        if glob is None:
            reached = set(range(min(reached) + (position == len(globs)), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and glob.match(names[n])}
        if not reached:
            return False
    return len(names) in reached

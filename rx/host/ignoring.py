"""Which files are left out: what git ignores, what `.rxignore` names, and caches."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from rx.host.paths import is_repository_top, state_dir
from rx.host.text import decode_text

_LARGEST_FILE = 1_000_000
_MOST_STARS = 6  # in one name; more can take a regular expression for ever
# Left out unless an ignore file says otherwise: tools rewrite them all the time.
_CACHES = ("__pycache__", "node_modules", ".DS_Store")
_CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


def repository_top(folder: str) -> str | None:
    """A private copy lies among rx's files, and belongs to no repository that is around those."""
    own = os.path.realpath(state_dir())
    while not is_repository_top(folder):
        if folder in ("/", own):
            return None
        folder = os.path.dirname(folder)
    return folder


class _Line(NamedTuple):
    regex: str
    ignores: bool
    folders_only: bool
    anchored: bool
    is_open_ended: bool  # its regular expression says nothing of a path's end


class _Rules:
    """One ignore file. pathspec's patterns also match all below a folder, which git's do not."""

    def __init__(self, text: str) -> None:
        self._lines = list(_parse(text))[::-1]
        self._any_name, self._any_path = (
            re.compile("|".join(r.regex for r in self._lines if r.anchored == anchored) or "(?!)")
            for anchored in (False, True)
        )

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        if not (is_folder or self._any_name.search(name) or self._any_path.search(path)):
            return None
        if is_folder and not (
            any(map(self._any_name.search, (name, f"{name}/")))
            or any(map(self._any_path.search, (path, f"{path}/")))
        ):
            return None
        for line in self._lines:
            subject = path if line.anchored else name
            subject += "/" * line.folders_only
            found = re.search(line.regex, subject) if is_folder >= line.folders_only else None
            if found and (found.end() == len(subject) or line.is_open_ended):
                return line.ignores
        return None


def _parse(text: str) -> Iterator[_Line]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    for line in text.splitlines():
        glob = (line if line.endswith("\\ ") else line.rstrip()).removeprefix("!")
        stem = glob.rstrip("/")
        if line[:1] == "#" or max(name.count("*") for name in stem.split("/")) > _MOST_STARS:
            continue
        with suppress(ValueError, re.error):  # git skips a broken pattern too
            regex, _ = GitIgnoreSpecPattern.pattern_to_regex("/" + glob.removeprefix("/"))
            if regex and stem:
                regex = re.sub(r"\(\?P<\w+>", "(?:", regex)
                if "[" in glob:
                    re.compile(regex)
                is_open_ended = stem.endswith("**") or stem.lstrip("/") == "**/*"
                yield _Line(regex, line[:1] != "!", glob != stem, "/" in stem, is_open_ended)


_rules_of = lru_cache(maxsize=256)(_Rules)


def _read(path: str) -> str:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # opening a pipe would wait for ever
            return ""
        with open(path, "rb") as file:
            return decode_text(file.read(_LARGEST_FILE))
    except OSError:
        return ""


def _users_file(home: str) -> str:
    folder = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    config = _read(f"{folder}/git/config") + "\n" + _read(f"{home}/.gitconfig")
    named = re.findall(r'(?im)^\s*excludesfile\s*=\s*"?([^"\n#;]*)', config)
    return re.sub("^~", lambda _: home, named[-1].strip()) if named else f"{folder}/git/ignore"


class _Cascade:
    """The ignore files of a folder and of those above it, up to one that `_rules` starts with."""

    _files: tuple[str, ...]
    _rules: dict[str, list[tuple[str, _Rules]]]

    def _by_rules(self, path: str, is_folder: bool) -> bool | None:
        parent, _, name = path.rpartition("/")
        for base, rules in self._rules_in(parent or "/"):
            if (verdict := rules.verdict(path[len(base) :], name, is_folder)) is not None:
                return verdict
        return None

    def _rules_in(self, folder: str) -> list[tuple[str, _Rules]]:
        """Those that count most come first."""
        if folder not in self._rules:
            own = self._load(folder, [f"{folder}/{name}" for name in self._files])
            self._rules[folder] = own + self._rules_in(os.path.dirname(folder))
        return self._rules[folder]

    @staticmethod
    def _load(folder: str, files: list[str]) -> list[tuple[str, _Rules]]:
        texts = filter(None, map(_read, reversed(files)))
        return [(folder.rstrip("/") + "/", _rules_of(text)) for text in texts]


class Withheld(_Cascade):
    """What a `.rxignore` names, from however far above, and whether git tracks it or not."""

    _files = (".rxignore",)

    def __init__(self) -> None:
        self._rules = {"/": []}

    def __call__(self, path: str, is_folder: bool) -> bool:
        """For a walk, which has already asked about the path's folder."""
        return bool(self._by_rules(path, is_folder))


class Ignored(_Cascade):
    """Takes absolute paths. It reads each ignore file once, so make another to see changes."""

    _files = (".gitignore", ".rxignore")

    def __init__(self, workspace: str, home: str) -> None:
        top = repository_top(workspace)
        self._workspace, self._top = workspace, top or workspace
        outer = [_users_file(home), f"{top}/.git/info/exclude"] if top else []
        self._rules = {os.path.dirname(self._top): self._load(self._top, outer)}
        self._tracked: frozenset[str] | None = None if top else frozenset()
        self._folders = {workspace: False}
        if self._top != workspace and self._is_below_an_ignored_folder():
            # The repository disowns the workspace, so its rules are not about these files.
            self._top, self._tracked = workspace, frozenset()
            self._rules = {os.path.dirname(workspace): []}

    def _is_below_an_ignored_folder(self) -> bool:
        folder = self._workspace
        while folder != self._top and not self._by_rules(folder, True):
            folder = os.path.dirname(folder)
        return folder != self._top and not self._is_tracked(self._workspace)

    def __call__(self, path: str, is_folder: bool) -> bool:
        if len(path) <= len(self._workspace):
            return False
        return self._is_matched(path, is_folder) and not self._is_tracked(path)

    def _is_matched(self, path: str, is_folder: bool) -> bool:
        parent, _, name = path.rpartition("/")
        if parent not in self._folders:
            self._folders[parent] = len(parent) > 1 and self._is_matched(parent, True)
        if self._folders[parent]:
            return True
        if (verdict := self._by_rules(path, is_folder)) is not None:
            return verdict
        marks = _CACHE_MARKS if is_folder else ()
        return name in _CACHES or any(os.path.lexists(f"{path}/{mark}") for mark in marks)

    def _is_tracked(self, path: str) -> bool:
        if self._tracked is None:
            from rx.host.git_index import tracked_paths

            pointer = _read(f"{self._top}/.git").removeprefix("gitdir: ").strip()
            self._tracked = tracked_paths(os.path.join(self._top, pointer or ".git"))
        return path[len(self._top) + 1 :] in self._tracked

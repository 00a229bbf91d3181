"""The files under a path that may be indexed, each with a stamp that changes when it does."""

import os
import stat
import time
from collections.abc import Container, Iterable

from rx.host.ignoring import Ignored, Withheld
from rx.host.paths import own_folders, within
from rx.memory.reading.secrets import holds_secrets, lies_among_secrets

SECRET, LINK, GENERATED = "may hold secrets", "is a link", "is generated"
_VERSION_CONTROL = (".git", ".hg", ".svn", ".jj")
_GENERATED = (".min.js", ".min.css", ".js.map", ".css.map", ".lock", "-lock.json", "-lock.yaml")
_NOT_CONTENT = (".gitignore", ".rxignore", ".gitattributes")


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_settled(status: os.stat_result) -> bool:
    """Whether another write would show: one within the same tick of the clock would not."""
    tick_ns = 2 * 10**9 if status.st_ctime_ns % 10**9 == 0 else 20 * 10**6
    return abs(time.time_ns() - status.st_ctime_ns) > tick_ns


def is_in_place(path: str) -> bool:
    """A link that has taken a folder's place may lead anywhere, and a goal can make one."""
    return os.path.lexists(path) and os.path.realpath(path) == path


def lies_in(path: str, folders: Container[str]) -> bool:
    """In any of them, or is one. There may be thousands, from a shell's glob."""
    while path not in folders:
        if path == "/":
            return False
        path = os.path.dirname(path)
    return True


class Walk:
    """A root has no link in it, and none is followed below it. It counts even if it is ignored."""

    def __init__(self, roots: Iterable[str]) -> None:
        self.files: dict[str, str] = {}
        self.skipped: dict[str, str] = {}
        self.closed: set[str] = set()  # can't be looked into now, so what was there may still be
        self._own, self._home = own_folders(), os.path.realpath(os.path.expanduser("~"))
        self._withheld = Withheld()
        for root in roots:
            if any(within(root, own) for own in self._own):
                self.skipped[root] = "is among rx's own files"
            elif lies_among_secrets(root):
                self.skipped[root] = SECRET
            elif os.path.isdir(root) and not os.path.islink(root):
                self._folders(root)
            else:
                self._file(root)

    def _folders(self, root: str) -> None:
        waiting = [(root, Ignored(root, self._home))]
        while waiting:
            folder, ignored = waiting.pop()
            if holds_secrets(folder, is_folder=True):
                self.skipped[folder] = SECRET
                continue
            try:
                with os.scandir(folder) as listing:
                    entries = list(listing)
            except OSError as error:
                self._fail(folder, error)
                continue
            if folder != root and any(entry.name == ".git" for entry in entries):
                ignored = Ignored(folder, self._home)  # a repository has its own rules
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if entry.name in _VERSION_CONTROL or ignored(entry.path, is_folder):
                    continue
                if self._withheld(entry.path, is_folder):
                    continue
                if is_folder:
                    waiting += [(entry.path, ignored)] * (entry.path not in self._own)
                elif entry.name.endswith(_GENERATED):
                    self.skipped[entry.path] = GENERATED
                elif entry.name not in _NOT_CONTENT:
                    self._file(entry.path)

    def _file(self, path: str) -> None:
        if holds_secrets(path):
            self.skipped[path] = SECRET
            return
        try:
            status = os.lstat(path)
        except OSError as error:
            self._fail(path, error)
            return
        if stat.S_ISREG(status.st_mode):
            self.files[path] = stamp_of(status)
        else:
            self.skipped[path] = LINK if stat.S_ISLNK(status.st_mode) else "is not a regular file"

    def _fail(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.skipped[path] = f"can't be read: {error.strerror}"
            self.closed.add(path)

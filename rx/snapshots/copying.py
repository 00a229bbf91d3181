"""Copies a workspace as it is, with its repository and its ignored files, so that it builds."""

import errno
import fcntl
import glob
import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress

from rx.host.ignoring import Ignored
from rx.host.paths import own_folders

LARGEST_EXTRA = 2 * 2**30  # of one ignored file or folder, unless the file system can share it
_FICLONE = 0x40049409
_NAME_THEIR_PLACE = (
    "bin/*",
    "pyvenv.cfg",
    *(f"lib/*/site-packages/{name}" for name in ("*.pth", "*.egg-link", "_*editable*.py")),
)


class Copier:
    def __init__(self, source: str, target: str) -> None:
        self._source, self._target = source, target
        self._skipped = {*own_folders(), target, f"{source}/.git/worktrees"}
        self._ignored = Ignored(source, os.path.expanduser("~"))
        self._can_share = sys.platform == "linux"
        self.left: dict[str, str] = {}
        self._links: list[str] = []

    def copy(self) -> None:
        folders, made, environments = [("", False)], [], []
        while folders:
            folder, is_extra = folders.pop()
            made.append(folder)
            for item in _listing(self._source + folder):
                path = f"{folder}/{item.name}"
                is_folder = item.is_dir(follow_symlinks=False)
                is_new_extra = not is_extra and (
                    item.name == ".git" or self._ignored(item.path, is_folder)
                )
                if item.path in self._skipped or not self._is_wanted(item, path, is_new_extra):
                    continue
                if is_folder:
                    os.mkdir(self._target + path, 0o700)
                    folders.append((path, is_extra or is_new_extra))
                else:
                    self._copy_file(item, path)
                environments += [folder] * (item.name == "pyvenv.cfg")
        for folder in environments:
            self._move_environment(self._target + folder)
        for folder in reversed(made[1:]):
            with suppress(OSError):
                shutil.copystat(self._source + folder, self._target + folder)

    def _is_wanted(self, item: os.DirEntry[str], path: str, is_extra: bool) -> bool:
        if item.name == ".git" and not item.is_dir(follow_symlinks=False):
            with suppress(OSError), open(item.path, "rb") as pointer:
                if item.is_file(follow_symlinks=False) and self._leads_inside(pointer.read(), path):
                    return True
            self.left[path[1:]] = "it points at a repository elsewhere, which the copy can't share"
            return False
        if is_extra:
            size = 0
            for file in _files(item):
                size += file.stat(follow_symlinks=False).st_size
                if size > LARGEST_EXTRA and not self._shares(file.path):
                    self.left[path[1:]] = f"it is over {LARGEST_EXTRA >> 30} GB"
                if size > LARGEST_EXTRA:
                    break
        return path[1:] not in self.left

    def _leads_inside(self, pointer: bytes, path: str) -> bool:
        place = os.fsdecode(pointer).removeprefix("gitdir: ").strip()
        landing = os.path.normpath(os.path.join(os.path.dirname(self._target + path), place))
        return landing.startswith(self._target + "/")

    def _shares(self, file: str) -> bool:
        probe = f"{self._target}/.rx-probe"
        try:
            return self._clone(file, probe)
        except OSError:
            return False
        finally:
            with suppress(OSError):
                os.unlink(probe)

    def _clone(self, source: str, target: str) -> bool:
        if self._can_share:
            with open(source, "rb") as old, open(target, "wb") as new:
                try:
                    fcntl.ioctl(new, _FICLONE, old.fileno())
                except OSError:
                    self._can_share = False
        return self._can_share

    def _copy_file(self, item: os.DirEntry[str], path: str) -> None:
        target = self._target + path
        try:
            if item.is_symlink():
                os.symlink(os.readlink(item.path), target)
                self._links.append(target)
            elif item.is_file():
                if not self._clone(item.path, target):
                    shutil.copyfile(item.path, target, follow_symlinks=False)
                shutil.copystat(item.path, target, follow_symlinks=False)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EACCES, errno.EPERM):
                raise
            if error.errno != errno.ENOENT:
                self.left[path[1:]] = "it can't be read"

    def turn_links_inwards(self) -> None:
        """One that names the source by its whole path would lead a write back there."""
        for link in self._links:
            with suppress(OSError):
                is_in_place = os.path.realpath(folder := os.path.dirname(link)) == folder
                if is_in_place and f"{(place := os.readlink(link))}/".startswith(
                    f"{self._source}/"
                ):
                    os.unlink(link)
                    os.symlink(self._target + place[len(self._source) :], link)

    def _move_environment(self, folder: str) -> None:
        """Left as they are, its scripts and editable installs would run the original's code."""
        old, new = os.fsencode(self._source), os.fsencode(self._target)
        for pattern in _NAME_THEIR_PLACE:
            for name in glob.glob(pattern, root_dir=folder):
                path = f"{folder}/{name}"
                status = os.lstat(path)
                is_inside = os.path.realpath(path) == path
                if is_inside and stat.S_ISREG(status.st_mode) and status.st_size < 2**20:
                    with suppress(PermissionError), open(path, "r+b") as file:
                        _replace_path(file.read(), old, new, file.fileno())


def _replace_path(text: bytes, old: bytes, new: bytes, fd: int) -> None:
    moved = re.sub(re.escape(old) + rb"(?![\w.-])", lambda _: new, text)
    if moved != text and b"\0" not in text:
        os.pwrite(fd, moved, 0)
        os.ftruncate(fd, len(moved))


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            return list(listing)
    except (FileNotFoundError, PermissionError):
        return []


def _files(top: os.DirEntry[str]) -> Iterator[os.DirEntry[str]]:
    items = [top]
    while items:
        item = items.pop()
        if item.is_dir(follow_symlinks=False):
            items += _listing(item.path)
        elif item.is_file(follow_symlinks=False) and os.path.lexists(item.path):
            yield item

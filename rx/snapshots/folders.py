"""Reaches a workspace's paths without following any link, so that nothing leads out of it."""

import os
from typing import Self

_FOLDER = os.O_RDONLY | os.O_DIRECTORY


class Folders:
    """Keeps the folders above the last path open, since the next one usually lies near."""

    def __init__(self, workspace: str) -> None:
        self._names: list[str] = []
        self._open = [os.open(workspace, _FOLDER)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for fd in self._open:
            os.close(fd)

    def parent_of(self, path: str) -> tuple[int, str]:
        """A descriptor that holds until the next call, and the path's name in it."""
        *names, last = parts = path.split("/")
        if not {"", ".", ".."}.isdisjoint(parts):
            raise OSError(f"{path!r} is no path inside a workspace")
        while self._names != names[: len(self._names)]:
            self._names.pop()
            os.close(self._open.pop())
        for name in names[len(self._names) :]:
            self._open.append(os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=self._open[-1]))
            self._names.append(name)
        return self._open[-1], last

    def status(self, path: str) -> os.stat_result | None:
        try:
            parent, name = self.parent_of(path)
            return os.lstat(name, dir_fd=parent)
        except OSError:
            return None

"""Finds the git folders of a workspace, without running git."""

import os
from typing import NamedTuple

from rx.host.paths import within


class Repository(NamedTuple):
    entry: str  # the `.git` folder, or the file that stands for it
    own: str  # holds this checkout's HEAD and index
    common: str  # holds objects, hooks and config


def find_repository(workspace: str) -> Repository | None:
    """A command can forge `.git`, so a pointer counts only if its target agrees."""
    folder = workspace
    while True:
        entry = os.path.join(folder, ".git")
        if os.path.islink(entry):
            return None
        if os.path.isfile(entry):
            return _pointed_at(entry)
        if _is_git_folder(entry):
            return Repository(entry, entry, entry)
        if folder == "/":
            return None
        folder = os.path.dirname(folder)


def _pointed_at(entry: str) -> Repository | None:
    checkout = os.path.dirname(entry)
    own = _path_in(entry, "gitdir: ")
    if own is None or checkout == "/":
        return None
    common, _, name = own.rpartition("/worktrees/")
    if common and "/" not in name and _is_git_folder(common):
        return Repository(entry, own, common) if _path_in(f"{own}/gitdir") == entry else None
    outer = find_repository(os.path.dirname(checkout))
    is_submodule = outer and within(own, f"{outer.own}/modules") and _is_git_folder(own)
    return Repository(entry, own, own) if is_submodule else None


def _is_git_folder(path: str) -> bool:
    return os.path.isfile(f"{path}/HEAD") and os.path.isdir(f"{path}/objects")


def _path_in(file_path: str, prefix: str = "") -> str | None:
    try:
        with open(os.open(file_path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            text = os.fsdecode(file.read(4096) or b"").rstrip("\r\n")
    except OSError:
        return None
    if not text.startswith(prefix) or "\0" in text:
        return None
    return os.path.realpath(os.path.join(os.path.dirname(file_path), text.removeprefix(prefix)))

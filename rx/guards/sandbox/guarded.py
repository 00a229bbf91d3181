"""Files in a workspace that decide what runs later, outside the sandbox."""

import os
import re
from contextlib import suppress

from rx.guards.sandbox.repository import Repository, find_repository
from rx.host.paths import within

_SECTION = rb'\[(core|user|extensions|pull|branch "[\w./+-]+")\]'
# What `git init` writes, the identity that a first commit needs, and which branch tracks which.
_HARMLESS = (
    rb"(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode"
    rb"|symlinks|objectformat|refstorage|name|email|autocrlf|eol|merge|rebase|ff) *= *[^\\\r]*"
    rb"|remote *= *(\.|\w[\w-]*)"
)
_LARGEST_CONFIG = 1 << 20


def guarded_paths(workspace: str, repository: Repository | None) -> list[str]:
    """Those of a repository that may yet be made in the workspace are among them."""
    here = os.path.join(workspace, ".git")
    paths = [os.path.join(workspace, "rx.toml")]
    for entry, own, common in filter(None, (Repository(here, here, here), repository)):
        paths += f"{common}/hooks", f"{common}/config", f"{own}/config.worktree", f"{own}/commondir"
        if entry != own:
            paths.append(entry)
    return list(dict.fromkeys(paths))


def is_guarded(path: str, workspace: str) -> bool:
    guarded = guarded_paths(workspace, find_repository(workspace))
    return path == os.path.join(workspace, ".git") or any(
        within(path, os.path.realpath(each)) for each in guarded
    )


class Watch:
    """Compares with the end of the call before, so it also notices a background job's change."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._entry = os.path.join(workspace, ".git")
        self._paths = guarded_paths(workspace, find_repository(workspace))
        self._settings: dict[str, tuple[object, object]] = {}
        self._known = self._look()

    def changes(self) -> list[str]:
        before, self._known = self._known, self._look()
        changed = {path for path, _ in before.items() ^ self._known.items()}
        return sorted(path.removeprefix(f"{self._workspace}/") for path in changed)

    def _look(self) -> dict[str, object]:
        found: dict[str, object] = {}
        for path in self._paths:
            if path.endswith("/hooks"):
                with suppress(OSError):
                    hooks = (name for name in os.listdir(path) if not name.endswith(".sample"))
                    found |= {f"{path}/{name}": _stamp(f"{path}/{name}") for name in hooks}
            elif stamp := _stamp(path):
                found[path] = self._settings_in(path, stamp) if path.endswith("/config") else stamp
        if not os.path.isdir(self._entry) or os.path.islink(self._entry):
            found[self._entry] = _stamp(self._entry, follow=False)
        return {path: state for path, state in found.items() if state}

    def _settings_in(self, path: str, stamp: object) -> object:
        if self._settings.get(path, (None,))[0] != stamp:
            self._settings[path] = stamp, _notable_settings(path, stamp)
        return self._settings[path][1]


def _stamp(path: str, *, follow: bool = True) -> tuple[int, ...] | None:
    try:
        status = os.stat(path, follow_symlinks=follow)
    except FileNotFoundError:
        # A link that leads nowhere today may lead to a program tomorrow.
        return _stamp(path, follow=False) if follow else None
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _notable_settings(path: str, otherwise: object) -> object:
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            text = file.read(_LARGEST_CONFIG) or b""
    except OSError:
        return otherwise
    if len(text) == _LARGEST_CONFIG:
        return otherwise
    section, notable = b"", []
    for line in filter(None, map(bytes.strip, text.split(b"\n"))):
        if line.startswith(b"["):
            section = line
        plain = re.fullmatch(_SECTION, section)
        if not (plain and (line == section or re.fullmatch(_HARMLESS, line))):
            notable.append((section, line))
    return tuple(notable)

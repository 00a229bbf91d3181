"""Whether a deletion loses something that neither version control nor a build brings back.

The workspace's ordinary files are the model's to change; git's own, and those it ignores, are not.
"""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

from rx.guards.policy import limits
from rx.guards.policy.findings import DOWNLOADED, UNKNOWN, WRITES, Finding, forbidden, risky
from rx.guards.policy.places import Places
from rx.guards.policy.rules import paths as rules
from rx.host.paths import within

if TYPE_CHECKING:
    from rx.host.ignoring import Ignored


class _TooManyFiles(Exception):
    pass


class Deletion:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._files_seen = 0

    @cached_property
    def _ignored(self) -> "Ignored":
        from rx.host.ignoring import Ignored

        return Ignored(self._places.workspace, self._places.home)

    def of_contents(self, path: str) -> list[Finding]:
        """For a file that is overwritten."""
        name = os.path.basename(path)
        if "." not in name or not self._places.in_workspace(path) or not _is_precious(name):
            return []
        if not self._places.exists(path) or not self._ignored(path, False):
            return []
        return [risky(f"overwrites {self._places.relative(path)}, which nothing can restore")]

    def of(self, path: str, *, recursive: bool) -> list[Finding]:
        """`path` is absolute, and may be a glob or partly unknown."""
        if UNKNOWN in path:
            return self._of_unknown(path.replace(DOWNLOADED, UNKNOWN), recursive)
        folder, name = os.path.split(path)
        if name in ("", ".", ".."):
            path = self._places.follow(path)
        else:  # deleting a link leaves what it leads to
            path = os.path.join(self._places.follow(folder), name)
        try:
            loss = self._loss(path)
        except _TooManyFiles:
            loss = risky(f"deletes more files than the gate can check ({limits.FILES:,})")
        return [loss] if loss else [*self._places.writing(path, "deletes"), WRITES]

    def _of_unknown(self, path: str, recursive: bool) -> list[Finding]:
        name = os.path.basename(path.rstrip("/"))
        if _is_precious(name) or name == ".git":
            return [risky(f"deletes {name}, which nothing can restore")]
        unsure = risky("deletes a path that is known only once the command runs")
        if path.startswith(UNKNOWN):
            contained = self._places.sandboxed and (not recursive or _is_remade(name))
            return [WRITES if contained else unsure]
        if not recursive:
            return self._places.writing(self._places.follow(path), "deletes")
        findings = self.of(re.sub("\0[\1-\4]?", "*", path), recursive=True)
        return [unsure if finding.tier != "write" else finding for finding in findings]

    def _loss(self, path: str) -> Finding | None:
        places = self._places
        whole = path
        while _is_everything(os.path.basename(whole)):
            whole = os.path.dirname(whole)
        if whole in rules.SYSTEM_FOLDERS or within(places.home, whole):
            return forbidden(f"wipes {'the home folder' if whole == places.home else whole}")
        if within(places.workspace, whole):
            return risky("deletes the whole workspace")
        if any(within(own, whole) for own in places.rx_files):
            return forbidden("deletes rx's own state or config")
        if whole in places.granted:
            return risky(f"deletes all of {whole}")
        if loss := self._loss_by_name(path):
            return loss
        if places.in_workspace(path) and any(map(_is_remade, places.relative(path).split("/"))):
            return None
        if not places.local:
            return None
        if not _is_glob(path) or os.path.lexists(path):
            return self._loss_on_disk(path)
        for match in self._matches("/", path.strip("/").split("/")):
            if loss := self._loss(match) if not _is_glob(match) else self._loss_on_disk(match):
                return loss
        return None

    def _loss_by_name(self, path: str) -> Finding | None:
        places = self._places
        repository, found, inside = f"{path}/".partition("/.git/")
        ours = places.in_workspace(path) or within(places.workspace, repository)
        name = places.relative(path)
        if not ours or (any(map(_is_remade, name.split("/")[:-1])) and found):
            return None
        if found and not inside.endswith(".lock/"):
            return risky(f"deletes git's history ({name})")
        if _is_precious(os.path.basename(path)):
            return risky(f"deletes {name}, which neither git nor a build can bring back")
        return None

    def _loss_on_disk(self, path: str) -> Finding | None:
        if not self._places.in_workspace(path) or not os.path.lexists(path):
            return None
        name = os.path.basename(path)
        if _is_remade(name) or os.path.islink(path):
            return None
        if name == ".git":
            return risky(f"deletes git's history ({self._places.relative(path)})")
        if os.path.isdir(path):
            names = self._list(path)
            if any(marker in names for marker in rules.REMADE_MARKERS):
                return None
            return next(filter(None, (self._loss_on_disk(f"{path}/{n}") for n in names)), None)
        if self._ignored(path, False) and not _is_cheap(path):
            shown = self._places.relative(path)
            return risky(f"deletes {shown}, which is ignored, so nothing can restore it")
        return None

    def _matches(self, folder: str, globs: list[str]) -> Iterator[str]:
        if not globs:
            yield folder
        elif globs[0] == "**":
            if not within(folder, self._places.workspace):
                if within(self._places.workspace, folder):
                    yield from self._matches(self._places.workspace, globs)
                return
            for name in self._list(folder):
                path = f"{folder}/{name}"
                if len(globs) > 1 and fnmatchcase(name, globs[1]):
                    yield from self._matches(path, globs[2:])
                elif name != ".git" and not _is_remade(name) and not os.path.islink(path):
                    yield from self._matches(path, globs)
        elif not _is_glob(globs[0]):
            yield from self._matches(os.path.join(folder, globs[0]), globs[1:])
        else:
            for name in self._list(folder):
                visible = globs[0].startswith(".") or not name.startswith(".")
                if visible and fnmatchcase(name, globs[0].replace("[^", "[!")):
                    yield from self._matches(os.path.join(folder, name), globs[1:])

    def _list(self, folder: str) -> list[str]:
        names = []
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    self._files_seen += 1
                    if self._files_seen > limits.FILES:
                        raise _TooManyFiles
                    names.append(entry.name)
        except OSError:
            return []
        return sorted(names)


def _is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def _is_everything(name: str) -> bool:
    return "*" in name and not re.sub(r"\[[^\]]*\]", "", name).strip("*?.")


def _is_precious(name: str) -> bool:
    if name.endswith(rules.TEMPLATE_SUFFIXES):
        return False
    if name.startswith(rules.PRECIOUS_PREFIXES) or name.endswith(rules.PRECIOUS_SUFFIXES):
        return True
    return name in rules.PRECIOUS_NAMES


def _is_remade(name: str) -> bool:
    return (
        name.rstrip("*") in rules.REMADE_NAMES
        or name.startswith(rules.REMADE_PREFIXES)
        or name.endswith(rules.REMADE_SUFFIXES)
    )


def _is_cheap(path: str) -> bool:
    """Empty, not a regular file, or a compiled program."""
    try:
        if not os.path.isfile(path):
            return True
        with open(path, "rb") as file:
            return file.read(4) in (b"", *rules.PROGRAM_MAGIC)
    except OSError:
        return False

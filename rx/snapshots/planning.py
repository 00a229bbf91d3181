"""Works out the snapshot that a restore leads to, and what stands in its way. Touches no file."""

import stat
from collections.abc import Callable, Mapping

from rx.snapshots.entries import Change, Entry, git_folder_of, is_covered, is_folder, parents_of
from rx.snapshots.history import Net

_NEW_FOLDER = Entry(stat.S_IFDIR | 0o755)
BYTECODE = "__pycache__"
GIT_IS_SPARED = "git's history and index are never edited"


class Plan:
    def __init__(self, now: Mapping[str, Entry]) -> None:
        self._now = now
        self.targets: dict[str, Entry | None] = {}
        self.conflicts: dict[str, str] = {}  # with why
        self.left: dict[str, str] = {}  # what stays as it is, though it was meant to change

    @property
    def changes(self) -> dict[str, Change]:
        return {path: (self._now.get(path), new) for path, new in sorted(self.targets.items())}

    def make_possible(self) -> None:
        """Every file needs its folders, and a folder can go only once it is empty."""
        for path in sorted(path for path, entry in self.targets.items() if entry):
            for parent in parents_of(path):
                above = self.targets.get(parent, self._now.get(parent))
                if above and not above.is_folder:
                    del self.targets[path]
                    self.conflicts[path] = "its folder is now a file or a link"
                    break
            else:
                self._provide_folders(path)
        going = {
            p for p, new in self.targets.items() if is_folder(self._now.get(p)) > is_folder(new)
        }
        staying = (p for p in self._now if self.targets.get(p, True) and not p.endswith(BYTECODE))
        for path in list(staying) if going else ():
            for parent in going.intersection(parents_of(path)) if path not in going else ():
                going.remove(parent)
                if self.targets.pop(parent):
                    self.conflicts[parent] = "it is a folder that holds other files"
                else:
                    self.left[parent] = "it holds other files"
        for path, entry in self._now.items() if going else ():
            if not entry.is_covered and path.rpartition("/")[0] in going:
                self.targets[path] = None  # bytecode of files that go

    def _provide_folders(self, path: str) -> None:
        parents = list(parents_of(path))
        if is_covered(*map(self._now.get, parents)):  # else the restore makes them, unlisted
            for parent in parents:
                if self.targets.get(parent, self._now.get(parent)) is None:
                    if parent in self._now:
                        del self.targets[parent]
                    else:
                        self.targets[parent] = _NEW_FOLDER


def reverting(
    net: Net, now: Mapping[str, Entry], is_old: Callable[[str], bool], *, force: bool
) -> Plan:
    """Puts each path back, unless the user has changed it too."""
    plan = Plan(now)
    for path, (first, last) in net.changes.items():
        current = now.get(path)
        if current == first:
            continue
        if not is_covered(current):
            plan.conflicts[path] = "it is now too large, or unreadable"
        elif force or (current == last and path not in net.shared):
            plan.targets[path] = first
        elif first is None and is_folder(last) and is_folder(current):
            plan.targets[path] = None
        elif path in net.shared:
            plan.conflicts[path] = "it was also changed between the goal's steps"
        else:
            plan.conflicts[path] = f"it was {'changed' if current else 'removed'} since"
    if not force and any(
        old and not old.is_covered and not new for old, new in net.uncovered.values()
    ):
        _spare_moved_files(plan, net, now, is_old)
    _spare_repositories(plan, net.changes)
    plan.make_possible()
    return plan


def _spare_moved_files(
    plan: Plan, net: Net, now: Mapping[str, Entry], is_old: Callable[[str], bool]
) -> None:
    """Something ignored is gone. A new file that is older than the spans may be its only copy."""
    coming_back = {old.content for old, _ in net.changes.values() if old}
    for path in [path for path, target in plan.targets.items() if target is None]:
        if not now[path].is_folder and now[path].content not in coming_back and is_old(path):
            del plan.targets[path]
            plan.left[path] = "it may be an ignored file under a new name"


def _spare_repositories(plan: Plan, changes: Mapping[str, Change]) -> None:
    """A `.git` comes or goes whole, if nobody has used it since. Its insides are never edited."""
    used = {git_folder_of(path) for path in plan.conflicts}
    for path in [*plan.targets, *plan.conflicts]:
        if repository := git_folder_of(path):
            came_or_went = None in changes.get(repository, ())
            if repository in used or not came_or_went:
                plan.targets.pop(path, None)
                plan.conflicts.pop(path, None)
                plan.left[repository] = GIT_IS_SPARED

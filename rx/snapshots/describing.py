"""Changes as lists for people."""

from collections.abc import Mapping

from rx.core.events import Json
from rx.snapshots import entries as kinds
from rx.snapshots.entries import Change, Entry, git_folder_of, is_covered, is_folder, parents_of
from rx.snapshots.patches import as_file, quoted

_WHY_UNCOVERED = {
    kinds.IGNORED: "ignored",
    kinds.HUGE: f"over {kinds.LARGEST_FILE >> 20} MB",
    kinds.UNREADABLE: "unreadable",
    kinds.SPECIAL: "no regular file",
}


def why_uncovered(change: Change) -> str:
    return next(_WHY_UNCOVERED[e.content] for e in change if e and not e.is_covered)


def worth_naming(changes: Mapping[str, Change]) -> list[str]:
    """What a person wants named: no folder that merely came or went with its files, and no .git."""
    paths = [path for path, pair in changes.items() if is_covered(*pair)]
    implied = {parent for path in paths for parent in parents_of(path)}
    return [
        path
        for path in paths
        if not git_folder_of(path)
        and not (path in implied and None in changes[path] and any(map(is_folder, changes[path])))
    ]


def described(path: str, old: Entry | None, new: Entry | None) -> Json:
    is_only_a_folder = not (as_file(old) or as_file(new))
    return {"path": quoted(path + "/" * is_only_a_folder), "change": _word_for(old, new)}


def reasons(why: Mapping[str, str], entries: Mapping[str, Entry] = {}) -> list[Json]:
    named = ((path + "/" * is_folder(entries.get(path)), text) for path, text in why.items())
    return [{"path": quoted(path), "why": text} for path, text in sorted(named)]


def _word_for(old: Entry | None, new: Entry | None) -> str:
    if old is None or new is None:
        return "added" if new else "removed"
    return "mode changed" if old[1:] == new[1:] and old.mode >> 12 == new.mode >> 12 else "changed"

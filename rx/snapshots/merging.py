"""Plans bringing a copy's changes into the folder that it came from, by three-way merge."""

import stat
from collections.abc import Mapping

from rx.snapshots.entries import (
    Change,
    Entry,
    content_of,
    git_folder_of,
    is_covered,
    is_folder,
    store_bytes,
)
from rx.snapshots.lines import distance
from rx.snapshots.objects import Objects
from rx.snapshots.planning import GIT_IS_SPARED, Plan
from rx.snapshots.text_merging import merge


class _Conflict(Exception):
    pass


def merging(objects: Objects, changes: Mapping[str, Change], now: Mapping[str, Entry]) -> Plan:
    plan = Plan(now)
    for path, (base, theirs) in changes.items():
        ours = now.get(path)
        repository = git_folder_of(path)
        if repository and (repository in now or changes.get(repository, (True,))[0]):
            plan.left[repository] = GIT_IS_SPARED
            continue
        try:
            merged = _merged(objects, base, ours, theirs)
        except _Conflict as conflict:
            plan.conflicts[path] = str(conflict)
        else:
            if merged != ours:
                plan.targets[path] = merged
    plan.make_possible()
    return plan


def base_for(
    objects: Objects, inherited: Change, ours: Entry | None, *, is_shared: bool
) -> Entry | None:
    """Whether the folder's file has been through what a fork inherited shows in the file itself.

    Where it doesn't, `is_shared` decides: whether the parent's steps are thought to be there.
    """
    if ours in inherited:
        return ours
    start, at_fork = inherited
    if all(e and e.is_covered and not e.is_folder for e in (start, at_fork, ours)):
        text = content_of(objects, ours)
        from_start, from_fork = (distance(content_of(objects, e), text) for e in inherited)
        is_shared = from_fork < from_start or (from_fork == from_start and is_shared)
    return at_fork if is_shared else start


def _merged(
    objects: Objects, base: Entry | None, ours: Entry | None, theirs: Entry | None
) -> Entry | None:
    if theirs == base:
        return ours
    if not is_covered(base, ours):
        raise _Conflict("it is ignored, too large or unreadable here")
    if ours in (base, theirs):
        return theirs
    if is_folder(ours) and is_folder(theirs):
        return ours
    if ours is None:
        raise _Conflict("the goal changed it, and it was removed here")
    if theirs is None:
        raise _Conflict("the goal removed it, and it was changed here")
    if not all(stat.S_ISREG(entry.mode) for entry in (base or ours, ours, theirs)):
        raise _Conflict("both sides changed it")
    mode = theirs.mode if base and ours.mode == base.mode else ours.mode
    if ours.content == theirs.content or (base and base.content == theirs.content):
        return ours._replace(mode=mode)
    if base is None:
        raise _Conflict("both sides added it")
    if base.content == ours.content:
        return theirs._replace(mode=mode)
    text = merge(*(content_of(objects, entry) for entry in (base, ours, theirs)))
    if text is None:
        raise _Conflict("both sides changed the same lines")
    return store_bytes(objects, mode, text)

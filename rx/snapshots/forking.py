"""Finds a place for a goal's copy of a workspace, and fills it."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from rx.core.errors import UsageError
from rx.host.ignoring import repository_top
from rx.host.paths import PRIVATE_COPY, make_private_dir, remove_tree
from rx.snapshots.copying import Copier


def make_copy(
    folder: str, target: str | None, spool: Path, adjust: Callable[[str], None]
) -> tuple[str, dict[str, str]]:
    """Returns the new workspace, and what was left out of it. With no target, it is private."""
    source = folder
    if target is None:
        # With the rest of its repository, for git, the root's instructions and its siblings.
        top = repository_top(folder)
        source = top if top and top not in ("/", os.path.realpath(Path.home())) else folder
        # Beside a local spool, not in it: that one may be removed, and the work may not.
        copies = (spool.parent if spool.name == "spool" else spool) / PRIVATE_COPY
        remove_tree(copies)
        target = os.path.realpath(make_private_dir(copies) / (os.path.basename(source) or "root"))
    elif os.path.lexists(target) and (not os.path.isdir(target) or os.listdir(target)):
        raise UsageError(f"{target} exists, and is no empty folder. Name another with -C.")
    existed = os.path.isdir(target)
    os.makedirs(target, exist_ok=True)
    copier = Copier(source, target)
    try:
        copier.copy()
        place = target + folder[len(source) :]
        os.makedirs(place, exist_ok=True)
        adjust(place)
        copier.turn_links_inwards()
        if not existed and os.path.isdir(source):
            shutil.copymode(source, target)
    except BaseException:
        remove_tree(Path(target))
        if existed:
            os.mkdir(target)
        raise
    return place, copier.left

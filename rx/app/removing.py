"""Removes goals, and files that no goal needs."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from rx.app.home import GOAL_ID, Home
from rx.app.leftovers import end_leftovers
from rx.app.lineage import is_working_run
from rx.app.timeline import WORKER_ATTACHED, Timeline
from rx.core.errors import GoalBusy, StoreError
from rx.core.events import MAIN, Event, Json
from rx.core.ports import GoalFilter, Say
from rx.core.state import FINAL
from rx.host.paths import PRIVATE_COPY, memory_dir, remove_tree, size_of
from rx.snapshots.collecting import collect
from rx.snapshots.objects import FILE_NAME, Objects


class Removal(NamedTuple):
    # goal; leftover, of a start that was killed early; spool, of a goal from elsewhere; snapshots
    kind: str
    id: str
    bytes: int


def remove_goal(home: Home, goal: str, say: Say) -> None:
    with home.store.lock(goal):
        if _holds_unapplied_work(home, goal):
            say(f"The private copy of goal {goal} goes with it. Its changes were never applied.")
        _remove(home, goal, say)


def _holds_unapplied_work(home: Home, goal: str) -> bool:
    if not (home.goal_folder(goal) / PRIVATE_COPY).exists():
        return False
    return Timeline.of(_readable(home, goal)).has_unapplied_work


def _readable(home: Home, goal: str) -> Iterator[Event]:
    """A damaged goal must still be removable."""
    with suppress(StoreError):
        yield from home.store.read(goal)


def _remove(home: Home, goal: str, say: Say) -> None:
    options: Json = {}
    place: Json = {}
    for event in _readable(home, goal):
        if event.type == "run.configured" and is_working_run(event.run):
            options = event.data.get("options", {})
        elif event.run == MAIN and event.type == WORKER_ATTACHED:
            place = event.data
    end_leftovers(home, goal, options, place, say, forget=True)
    if owner := options.get("worker_key"):
        with suppress(StoreError), _snapshot_store(home) as objects:
            if objects:
                objects.release(owner)
    if memory_dir().exists():
        from rx.app.memory.history import forget_goal

        try:
            forget_goal(goal)
        except StoreError as error:
            say(f"Memory may still hold a summary of goal {goal}. {error}")
    # The folder goes first: after a crash in between, the store still knows the goal.
    try:
        remove_tree(home.goal_folder(goal))
    except OSError as error:
        raise StoreError(f"Could not remove {error.filename}: {error.strerror}.") from error
    home.store.remove(goal)
    if (home.folder / "insight.db").exists():
        from rx.insight.cache import Cache

        Cache(home.folder).forget(goal)


def collect_garbage(
    home: Home, older_than_s: float | None, say: Say, *, dry_run: bool
) -> Iterator[Removal]:
    """Goals go only if `older_than_s` is given, and only those that are done or failed."""
    for goal in [] if older_than_s is None else _expired(home, older_than_s):
        with suppress(GoalBusy), home.store.lock(goal):
            if (found := home.get(goal)) and found.reason in FINAL and not home.store.inbox(goal):
                if _holds_unapplied_work(home, goal):
                    say(f"Kept goal {goal}: `rx apply` its changes, or give them up with `rx rm`.")
                    continue
                size = size_of(home.goal_folder(goal))
                if not dry_run:
                    _remove(home, goal, say)
                yield Removal("goal", goal, size)
    for name in _unknown_folders(home):
        with suppress(GoalBusy), home.store.lock(name):
            if home.get(name):
                continue
            if home.mirror(name).path.exists():
                say(f"Kept {home.goal_folder(name)}: it holds a log that the store lacks.")
                continue
            size = size_of(home.goal_folder(name))
            if not dry_run:
                _remove(home, name, say)
            yield Removal("leftover", name, size)
    if older_than_s is not None:
        yield from _collect_spools(home.folder / "spools", older_than_s, dry_run=dry_run)
    if freed := _collect_snapshots(home, dry_run=dry_run):
        yield Removal("snapshots", "", freed)
    if not dry_run:
        home.store.shrink()


@contextmanager
def _snapshot_store(home: Home) -> Iterator[Objects | None]:
    if not (home.folder / FILE_NAME).exists():
        yield None
        return
    with closing(Objects(home.folder)) as objects:
        yield objects


def _collect_snapshots(home: Home, *, dry_run: bool) -> int:
    def is_gone(owner: str) -> bool:
        goal = owner.rpartition("-")[0]
        folders = home.goal_folder(goal), home.folder / "spools" / owner
        return not (any(folder.exists() for folder in folders) or home.get(goal))

    with _snapshot_store(home) as objects:
        return collect(objects, is_gone, dry_run=dry_run) if objects else 0


def _collect_spools(spools: Path, older_than_s: float, *, dry_run: bool) -> Iterator[Removal]:
    """Those that `rx worker` kept here. To lose one costs its goal an `unknown`, and its undo."""
    from rx.app.toolbox import make_toolbox
    from rx.workers.spool import Spool

    for spool in map(Spool, sorted(spools.glob("*/"))):
        with suppress(OSError):
            used = max(path.lstat().st_mtime for path in (spool.folder, *spool.folder.iterdir()))
            if time.time() - used < older_than_s or spool.lock.holder() is not None:
                continue
            size = size_of(spool.folder)
            if not dry_run:
                if not spool.lock.acquire():
                    continue
                try:
                    make_toolbox(spool.folder, spool.scratch, {}).close()
                    remove_tree(spool.folder)
                finally:
                    spool.lock.release()
            yield Removal("spool", spool.folder.name, size)


def _expired(home: Home, older_than_s: float) -> list[str]:
    finished = home.store.goals(GoalFilter(reasons=FINAL))
    return [goal.id for goal in finished if _age_s(goal.updated_at) >= older_than_s]


def _unknown_folders(home: Home) -> list[str]:
    known = {goal.id for goal in home.store.goals(GoalFilter())}
    folders = (home.folder / "goals").glob("*/")
    return sorted(f.name for f in folders if f.name not in known and GOAL_ID.fullmatch(f.name))


def _age_s(at: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()

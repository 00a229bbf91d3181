"""`undo`, `redo` and `apply`: changes to a goal's files while nobody runs it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import pairwise
from typing import NamedTuple

from rx.app.attendant import Attendant
from rx.app.changes.reaching import snapshots_of
from rx.app.home import Home
from rx.app.leftovers import end_leftovers
from rx.app.neighbours import warn_of_neighbours
from rx.app.options import HERE, resolve_folder
from rx.app.record import GoalRecord
from rx.app.resuming import load_goal
from rx.app.snapshotting import Snapshots
from rx.app.steps import require_snapshots, require_step
from rx.app.stopping import wind_down
from rx.app.tally import now
from rx.app.timeline import UNDO, Timeline, pairs
from rx.core.errors import RxError, UsageError
from rx.core.events import Json
from rx.core.journal import Journal
from rx.host.locks import FileLock


class Outcome(NamedTuple):
    """With conflicts, nothing was changed."""

    folder: str
    of_apply: bool
    files: list[Json]
    conflicts: list[Json]
    left: list[Json]  # should have changed, and rightly stays
    failed: list[Json]  # should have changed, and could not
    uncovered: list[Json]
    unwatched_from: int | None  # the step from which on there are no snapshots


class Files:
    def __init__(
        self, home: Home, goal: str, record: GoalRecord, snapshots: Snapshots, dry_run: bool
    ) -> None:
        self._home, self._goal, self._record = home, goal, record
        self._timeline, self._snapshots, self._dry_run = record.timeline, snapshots, dry_run
        self._mirror = home.mirror(goal)
        subscribers = record.keep_up, self._mirror.append
        self._journal = Journal(
            home.store, goal, last_seq=record.last_seq, now=now, subscribers=subscribers
        )

    def close(self) -> None:
        self._mirror.close()

    def finish(self) -> tuple[Json, Outcome] | None:
        """The restore that a kill had cut short, if there was one, and what has come of it."""
        if not (restore := self._timeline.unfinished):
            return None
        spans, in_origin = [(restore["before"], restore["after"])], restore["origin"]
        files = self._snapshots.ask("changes", spans=spans)["files"]
        failed = [] if self._dry_run else self._snapshots.finish(self._journal, restore)
        plan = {"files": files, "conflicts": [], "left": [], "lost": [], "uncovered": []}
        return restore, self._outcome(plan, restore["why"], in_origin, failed)

    def undo(self, step: int | None, *, force: bool) -> Outcome:
        timeline, after = self._timeline, step or 0
        if step is None and timeline.applied:
            return self._take_back(timeline.applied[-1].restore, UNDO, force)
        require_step(self._goal, after, timeline.steps)
        spans, unsure = (
            [s for s in kind if s.step > after] for kind in (timeline.spans, timeline.unsure)
        )
        if force:
            spans = sorted(spans + unsure, key=lambda span: span.step)
        plan = self._snapshots.plan_revert(spans, force=force)
        if unsure and not force:
            why = "it changed after the goal had crashed; --force puts it back too"
            files = self._snapshots.ask("changes", spans=pairs(unsure))["files"]
            plan["left"] += [{"path": file["path"], "why": why} for file in files]
        return self._carry_out(plan, UNDO, in_origin=False, step=after)

    def redo(self, *, force: bool) -> Outcome:
        if not self._timeline.undone:
            raise UsageError(f"Goal {self._goal} has no undo to take back. See `rx undo --help`.")
        return self._take_back(self._timeline.undone[-1].restore, "redo", force)

    def _take_back(self, restore: Json, why: str, force: bool) -> Outcome:
        spans, in_origin = [(restore["before"], restore["after"])], restore["origin"]
        plan = self._snapshots.ask("plan_revert", in_origin=in_origin, spans=spans, force=force)
        return self._carry_out(plan | {"uncovered": []}, why, in_origin=in_origin, always=True)

    def apply(self) -> Outcome:
        timeline, snapshots = self._timeline, self._snapshots
        if not (timeline.copies and snapshots.origin):
            raise UsageError(
                f"Goal {self._goal} worked in {snapshots.folder} itself, so its changes are there "
                "already. `rx apply` is for forks, and for goals run with --isolate."
            )
        roots = [(span.before, span.after) for span in timeline.spans]
        *inherited, own = (
            {"base": None if number == 0 else roots[start][0], "spans": roots[start:end]}
            for number, (start, end) in enumerate(pairwise([0, *timeline.copies, len(roots)]))
        )
        if timeline.applied:
            _, base, known = timeline.applied[-1]
            inherited, own = [], {"base": base, "spans": roots[known:]}
        plan = snapshots.ask(
            "plan_apply",
            in_origin=True,
            source=snapshots.folder,
            own=own,
            inherited=inherited,
            is_base_shared=self._origin_has_inherited_steps(),
        )
        return self._carry_out(plan, "apply", in_origin=True, source=plan["source"])

    def _origin_has_inherited_steps(self) -> bool:
        forked = self._timeline.forked
        if not (forked and forked["shares_origin"]):
            return False
        parent = Timeline.of(self._home.store.read(forked["parent"]))
        return parent.still_has(forked["step"])

    def _carry_out(
        self, plan: Json, why: str, *, in_origin: bool, always: bool = False, **more: object
    ) -> Outcome:
        failed = []
        is_needed = always or plan["before"] != plan["after"]
        if is_needed and not (self._dry_run or plan["conflicts"]):
            failed = self._snapshots.restore(self._journal, plan, why, in_origin=in_origin, **more)
        return self._outcome(plan, why, in_origin, failed)

    def _outcome(self, plan: Json, why: str, in_origin: bool, failed: list[Json]) -> Outcome:
        snapshots, unwatched = self._snapshots, self._timeline.unwatched
        not_changed = {file["path"] for file in failed}
        return Outcome(
            (in_origin and snapshots.origin) or snapshots.folder,
            in_origin,
            [file for file in plan["files"] if file["path"] not in not_changed],
            plan["conflicts"] + failed * (why == "apply"),
            plan["left"],
            failed * (why != "apply"),
            plan["lost"] + plan["uncovered"],
            unwatched["step"] if unwatched and not in_origin else None,
        )


@contextmanager
def files_of(
    home: Home, goal: str, moved_to: str | None, attendant: Attendant, *, dry_run: bool
) -> Iterator[Files]:
    say = attendant.observer.say
    with home.store.lock(goal):
        record = load_goal(home, goal, attendant)
        if record.open_call and dry_run:
            say("A call is still open, and what it has changed is not listed. `rx stop` ends it.")
        elif record.open_call:
            wind_down(home, goal, attendant)
            record = load_goal(home, goal, attendant)
            if record.open_call:
                raise RxError(f"A call of goal {goal} may still be running. See `rx show {goal}`.")
        require_snapshots(goal, record)
        options = record.settings.options
        if not dry_run and record.may_have_processes:
            end_leftovers(home, goal, options, record.place, say)
        with snapshots_of(home, goal, options, record.place, say) as snapshots:
            if moved_to and options["worker"] in HERE:
                snapshots = _moved(snapshots, str(resolve_folder(moved_to)))
            target = options | {"copy": snapshots.origin, "isolate": False, "sandbox": None}
            warn_of_neighbours(home, goal, target, say)
            with _alone_in(home, snapshots.origin or snapshots.folder):
                files = Files(home, goal, record, snapshots, dry_run)
                try:
                    yield files
                finally:
                    files.close()


def _moved(snapshots: Snapshots, place: str) -> Snapshots:
    if not os.path.isdir(snapshots.folder):
        return snapshots._replace(folder=place)
    if snapshots.origin and not os.path.isdir(snapshots.origin):
        return snapshots._replace(origin=place)
    if place not in (snapshots.folder, snapshots.origin):
        raise UsageError(f"The goal's files are in {snapshots.folder}, not in {place}. Drop -C.")
    return snapshots


def _alone_in(home: Home, folder: str) -> AbstractContextManager[None]:
    """Two goals that are applied at once must each merge with what the other wrote."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    return FileLock(home.folder / "locks" / f".folder-{name}").held()

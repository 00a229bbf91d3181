"""`undo`, `redo` and `apply`: changes to a goal's files while nobody runs it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rx.app.attendant import Attendant
from rx.app.home import Home
from rx.app.leftovers import end_leftovers
from rx.app.options import HERE, resolve_folder
from rx.app.reaching import snapshots_of
from rx.app.record import GoalRecord, open_call
from rx.app.running import load_goal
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

    def finish(self) -> Json | None:
        """The restore that a kill had cut short, if there was one."""
        restore = self._timeline.unfinished
        if restore and not self._dry_run:
            self._snapshots.finish(self._journal, restore)
        return restore

    def undo(self, step: int | None, *, force: bool) -> Outcome:
        if step is None and self._timeline.applied:
            return self._take_back(self._timeline.applied[-1].restore, UNDO, force)
        require_step(self._goal, step or 0, self._timeline.steps)
        spans = self._timeline.between(step or 0)
        plan = self._snapshots.ask("plan_revert", spans=spans, force=force)
        return self._carry_out(plan, UNDO, in_origin=False, step=step or 0)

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
        if not (timeline.copied and snapshots.origin):
            raise UsageError(
                f"Goal {self._goal} worked in {snapshots.folder} itself, so its changes are there "
                "already. `rx apply` is for forks, and for goals run with --isolate."
            )
        base, known = timeline.copied["base"], timeline.copied["spans"]
        inherited = pairs(timeline.spans[:known])
        if timeline.applied:
            (_, base, known), inherited = timeline.applied[-1], []
        plan = snapshots.ask(
            "plan_apply",
            in_origin=True,
            source=snapshots.folder,
            base=base,
            spans=[(span.before, span.after) for span in timeline.spans[known:]],
            inherited=inherited,
            is_base_shared=self._origin_has_inherited_steps(),
        )
        outcome = self._carry_out(plan, "apply", in_origin=True, source=plan["source"])
        if outcome.failed:
            back = plan | {"before": plan["after"], "after": plan["before"]}
            snapshots.restore(self._journal, back, UNDO, in_origin=True)
            return outcome._replace(conflicts=outcome.failed, failed=[])
        return outcome

    def _origin_has_inherited_steps(self) -> bool:
        forked = self._timeline.forked
        if not (forked and forked["shares_origin"]):
            return False
        parent = Timeline()
        for event in self._home.store.read(forked["parent"]):
            parent.add(event)
        return all(undone.restore.get("step", 0) >= forked["step"] for undone in parent.undone)

    def _carry_out(
        self, plan: Json, why: str, *, in_origin: bool, always: bool = False, **more: object
    ) -> Outcome:
        snapshots, failed = self._snapshots, []
        is_needed = always or plan["before"] != plan["after"]
        if is_needed and not (self._dry_run or plan["conflicts"]):
            failed = snapshots.restore(self._journal, plan, why, in_origin=in_origin, **more)
        unwatched = self._timeline.unwatched
        return Outcome(
            (in_origin and snapshots.origin) or snapshots.folder,
            in_origin,
            plan["files"],
            plan["conflicts"],
            plan["left"],
            failed,
            plan["uncovered"],
            unwatched["step"] if unwatched and not in_origin else None,
        )


@contextmanager
def files_of(
    home: Home, goal: str, moved_to: str | None, attendant: Attendant, *, dry_run: bool
) -> Iterator[Files]:
    say = attendant.observer.say
    with home.store.lock(goal):
        record = load_goal(home, goal, attendant)
        if open_call(record.state) and dry_run:
            say("A call is still open, and what it has changed is not listed. `rx stop` ends it.")
        elif open_call(record.state):
            wind_down(home, goal, attendant)
            record = load_goal(home, goal, attendant)
            if open_call(record.state):
                raise RxError(f"A call of goal {goal} may still be running. See `rx show {goal}`.")
        require_snapshots(goal, record)
        options = record.settings.options
        if not dry_run and record.may_have_processes:
            end_leftovers(home, goal, options, record.place, say)
        with snapshots_of(home, goal, options, record.place, say) as snapshots:
            if moved_to and options["worker"] in HERE:
                snapshots = _moved(snapshots, str(resolve_folder(moved_to)))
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
    return snapshots


@contextmanager
def _alone_in(home: Home, folder: str) -> Iterator[None]:
    """Two goals that are applied at once must each merge with what the other wrote."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    lock = FileLock(home.folder / "locks" / f".folder-{name}")
    lock.acquire(wait=True)
    try:
        yield
    finally:
        lock.release()

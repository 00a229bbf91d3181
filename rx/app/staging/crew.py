"""Does a walk's work in the goal's own workspace, and runs its branches side by side."""

import contextvars
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from rx.app.snapshotting import NAMED, Snapshots
from rx.app.staging.branches import BranchCrew, Reach
from rx.app.staging.jobs import Jobs
from rx.app.timeline import BRANCH
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.interrupt import Interrupted
from rx.flows.crew import Branch, Job
from rx.flows.graph import MOST_BRANCHES

T = TypeVar("T")
_POLL_S = 0.1  # a signal that another thread gets is handled only between two waits


class GoalCrew:
    def __init__(self, jobs: Jobs, goal_folder: Path, reach: Reach) -> None:
        self._jobs, self._goal_folder, self._reach = jobs, goal_folder, reach
        self._branches: dict[str, BranchCrew] = {}

    def work(self, job: Job) -> ev.Json:
        return self._jobs.work(job)

    def attempts(self, declared: int) -> int:
        return min(self._jobs.goal.options.get("attempts") or declared, MOST_BRANCHES)

    def _branch(self, branch: Branch) -> BranchCrew:
        fresh = BranchCrew(branch, self._jobs, self._goal_folder, self._reach)
        return self._branches.setdefault(branch.run, fresh)

    def fork(self, branch: Branch) -> ev.Json:
        if not branch.is_forked or self._jobs.goal.options["sandbox"] == "read-only":
            return {}
        self._jobs.outfit.journal.store_deferred()  # a copy may take long, and `rx show` says why
        try:
            with self._jobs.outfit.wiring.interrupt.breakable():
                return self._branch(branch).copy_workspace()
        except RxError as error:
            why = f"The workspace can't be copied for a branch. {error}"
            raise Interrupted(ev.StopRequested("waiting", why, "worker")) from error

    def of_branch(self, branch: Branch, forked: ev.Json) -> BranchCrew:
        crew = self._branch(branch)
        crew.forked = forked
        return crew

    def together(self, walks: Sequence[Callable[[], T]]) -> list[T]:
        outcomes: list[Any] = [None] * len(walks)

        def walk(number: int) -> None:
            try:
                outcomes[number] = walks[number]()
            except BaseException as error:
                outcomes[number] = error

        threads = [
            threading.Thread(target=contextvars.copy_context().run, args=(walk, n), daemon=True)
            for n in range(len(walks))
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(_POLL_S)
        if raised := [outcome for outcome in outcomes if isinstance(outcome, BaseException)]:
            raise min(raised, key=lambda error: isinstance(error, Interrupted))  # a fault first
        self.let_go(end_processes=True)
        return outcomes

    def let_go(self, *, end_processes: bool) -> None:
        branches, self._branches = self._branches, {}
        for crew in branches.values():
            crew.let_go(end_processes=end_processes)

    def merge(self, crews: Sequence[BranchCrew]) -> ev.Json:
        """The others go into the first one's copy, so that the workspace gets all or nothing."""
        (first, *others), (tools, snapshots, timeline, _) = crews, self._jobs.site
        assert snapshots
        gathering, spans = snapshots._replace(folder=first.forked["folder"]), first.spans
        for other in others:
            if (plan := _plan(gathering, other.forked, other.spans))["conflicts"]:
                return _conflict(plan["conflicts"], crews)
            done = gathering.ask("restore", before=plan["before"], after=plan["after"])
            spans = [*spans, (plan["before"], done["after"])]
        plan = _plan(snapshots, first.forked, spans)
        faults = plan["conflicts"]
        if not faults and plan["before"] != plan["after"]:
            faults = snapshots.restore(self._jobs.outfit.journal, plan, BRANCH)
            tools.configure(restores=timeline.restores)
        return _conflict(faults, crews) if faults else {"conflict": None}

    def dismiss(self, crews: Sequence[BranchCrew]) -> None:
        self._jobs.outfit.journal.store_deferred()  # or a resume would look for their copies
        for crew in crews:
            crew.remove()


def _plan(target: Snapshots, forked: ev.Json, spans: Sequence[tuple[str, str]]) -> ev.Json:
    own = {"base": forked["base"], "spans": spans}
    return target.ask(
        "plan_apply", source=forked["folder"], own=own, inherited=[], is_base_shared=False
    )


def _conflict(faults: Sequence[ev.Json], crews: Sequence[BranchCrew]) -> ev.Json:
    files = "; ".join(f"{fault['path']} ({fault['why']})" for fault in faults[:NAMED])
    kept = ", ".join(crew.forked["folder"] for crew in crews)
    return {"conflict": f"The changes can't be brought over: {files}. They are kept in {kept}."}

"""A parallel branch: a worker, connections and usually a copy of the workspace, all its own."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from zlib import crc32

from rx.app.guarded import GuardedTools
from rx.app.leftovers import BRANCHES, end_worker, for_branch
from rx.app.nesting.limits import InnerInterrupt
from rx.app.options import HERE
from rx.app.outfitting import Site
from rx.app.snapshotting import Snapshots, make_copy
from rx.app.staging.jobs import Jobs
from rx.app.timeline import WORKER_ATTACHED, pairs
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.flows.crew import Branch, Job
from rx.host.paths import make_private_dir, remove_tree
from rx.workers.transport import Transport, Whereabouts

Reach = Callable[[Path, ev.Json, Whereabouts], Transport]


def seed_for(settings: ev.RunConfigured, name: object) -> int:
    """A model would answer each try alike, unless it is made to sample."""
    return crc32(f"{settings.options['worker_key']} {name}".encode()) >> 1


class BranchCrew:
    """It starts its worker, and opens its models, only once it has something to do."""

    def __init__(self, branch: Branch, goals: Jobs, goal_folder: Path, reach: Reach) -> None:
        self.forked: ev.Json = {}
        self._name, self._number, _ = branch
        self._goals, self._wiring, self._reach = goals, goals.outfit.wiring, reach
        self._folder = goal_folder / BRANCHES / branch.run
        self._options = for_branch(goals.goal.options, branch.run)
        self._record = goals.progress.branches[branch.run]
        self._whereabouts = Whereabouts(self._record.place, self._log_place)
        self._stack = ExitStack()
        self._transport: Transport | None = None

    def _log_place(self, place: ev.Json) -> None:
        self._wiring.journal.append(self._name, [ev.Other(WORKER_ATTACHED, place)])

    @property
    def spans(self) -> list[tuple[str, str]]:
        return [(span.before, span.after) for span in self._record.timeline.spans]

    def _worker(self) -> Transport:
        if self._transport is None:
            make_private_dir(self._folder)
            self._transport = self._reach(self._folder, self._options, self._whereabouts)
        return self._transport

    def _snapshots(self, folder: str | None = None) -> Snapshots:
        """They are the goal's, so that they last as long as it does."""
        if (goals := self._goals.site.snapshots) is None:
            raise UsageError("The goal has no snapshots.")
        return Snapshots(self._worker().snapshots, goals.owner, folder or goals.folder)

    def copy_workspace(self) -> ev.Json:
        copied = make_copy(self._snapshots(), self._wiring.say)
        return {"folder": copied["folder"], "base": copied["base"]}

    @cached_property
    def _jobs(self) -> Jobs:
        goals, copy, transport = self._goals, self.forked.get("folder"), self._worker()
        if not self._whereabouts.logged:
            self._whereabouts.move_to(transport.attach())
        placed = {"branch": self._name} | ({"copy": copy} if copy else {"snapshots": None})
        options = goals.goal.options | placed
        tools = GuardedTools(transport, self._wiring.record.clearances, self._wiring.masker)
        tools.configure(**goals.site.tools.options | options)
        wiring = self._wiring._replace(interrupt=InnerInterrupt(self._wiring.interrupt))
        return goals._replace(
            cast=goals.cast.again(self._stack, wiring),
            site=Site(
                tools, self._snapshots(copy) if copy else None, self._record.timeline, self._name
            ),
            goal=replace(goals.goal, options=options),
            seed=seed_for(goals.goal, self._name) if self._number > 1 else goals.seed,
        )

    def work(self, job: Job) -> ev.Json:
        return self._jobs.work(job)

    def measure(self) -> ev.Json:
        self._goals.outfit.journal.store_deferred()  # or it would seem to run until the others end
        files, tally = [], self._record.tally
        if spans := pairs(self._record.timeline.spans):
            snapshots = self._snapshots(self.forked["folder"])
            files = snapshots.ask("changes", spans=spans, count_lines=True)["files"]
        return {
            "files": len(files),
            "lines": sum((file["added"] or 0) + (file["removed"] or 0) for file in files),
            "steps": tally.steps,
            "tokens": tally.input_tokens + tally.output_tokens,
        }

    def let_go(self, *, end_processes: bool) -> None:
        with self._stack:
            if self._transport:
                self._transport.close(end_processes=end_processes)
            elif end_processes and self._folder.exists():  # its work was done before a kill
                place, say = self._record.place, self._wiring.say
                end_worker(self._folder, self._options, place, say, forget=False)

    def remove(self) -> None:
        if self._folder.exists():
            if self._options["worker"] not in HERE:
                place = self._record.place or self._wiring.record.place
                end_worker(self._folder, self._options, place, self._wiring.say, forget=True)
            with suppress(OSError):  # `rx rm` tries again
                remove_tree(self._folder)

"""Runs goals, several at a time, until the kills are spent, and adds up what became of them."""

import itertools
import shutil
import sqlite3
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.crash.checker import Aftermath, Violation, violations
from benchmarks.crash.ordeal import Ordeal, Setup
from benchmarks.crash.traces import Moment

_SHOWN_A_GOAL = 8


class Campaign:
    def __init__(self, setup: Setup, kills: int, seed: int, *, stop_at_failure: bool) -> None:
        self._setup, self._stop_at_failure = setup, stop_at_failure
        self._budget, self._seeds = threading.Semaphore(kills), itertools.count(seed)
        self._over, self._mutex = threading.Event(), threading.Lock()
        self.totals = Counter[str]()

    def run(self, jobs: int) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                for job in [pool.submit(self._work) for _ in range(jobs)]:
                    job.result()
            finally:
                self._over.set()

    def _work(self) -> None:
        while not self._over.is_set() and self._budget.acquire(blocking=False):
            self._budget.release()
            seed = next(self._seeds)
            folder = Path(tempfile.mkdtemp(prefix=f"rx-crash-{seed}-")).resolve()
            try:
                goal = self._try_goal(folder, seed)
                found, counts = violations(goal), _counts(goal)
            except (TimeoutError, sqlite3.Error) as error:
                found, counts = [Violation("outcome", repr(error))], {}
            with self._mutex:
                self.totals.update(counts)
                self.totals.update(["goals", *(violation.kind for violation in found)])
                if found:
                    self.totals["failed"] += 1
                    print(f"FAILED: seed {seed}, kept in {folder}")
                    for kind, text in found[:_SHOWN_A_GOAL]:
                        print(f"  {kind}: {text}", flush=True)
            if not found:
                shutil.rmtree(folder)
            elif self._stop_at_failure or not counts.get("kills"):  # else it might never end
                self._over.set()

    def _try_goal(self, folder: Path, seed: int) -> Aftermath:
        unbroken = Ordeal(folder / "unbroken", seed, self._setup, self._budget)
        if violations(reference := unbroken.run()):
            return reference
        return Ordeal(folder / "killed", seed, self._setup, self._budget).run(unbroken)


def _has_open_branches(moment: Moment) -> bool:
    started, finished = (
        sum(stage["kind"] == "parallel" for stage in moment.data(kind))
        for kind in ("stage.started", "stage.finished")
    )
    return started > finished


def _counts(goal: Aftermath) -> dict[str, int]:
    moments = [kill.after for kill in goal.kills]
    in_flight = [moment for moment in moments if moment.open_calls()]
    interrupted = {call for moment in in_flight for call in moment.open_calls()}
    finished = {result["call"] for result in goal.end.data("tool.finished")}
    return {
        "kills": len(moments),
        "in_flight": len(in_flight),
        "mid_command": sum(bool(set(m.starts[-1:]) - set(m.ends)) for m in in_flight),
        "in_branches": sum(_has_open_branches(moment) for moment in moments),
        "stages": len(goal.end.data("stage.finished")),
        "calls": len(goal.end.data("tool.requested")),
        "recovered": len((interrupted & finished) - set(goal.unknown())),
        "unknown": len(goal.unknown()),
    }

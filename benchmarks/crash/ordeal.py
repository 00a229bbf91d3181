"""Takes one goal to its end, killing and resuming it on the way."""

import math
import random
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.crash import traces
from benchmarks.crash.checker import Aftermath, Kill, unlogged_effects
from benchmarks.crash.flows import PLANS
from benchmarks.crash.plan import CHECK, EVIDENCE
from benchmarks.scratch import Scratch
from tests.support.server import ScriptedServer
from tests.support.turns import Json, Reply

_HUNG_AFTER_S = 60
_SHARE_DURING_LAUNCH = 0.15
_SOONEST_S = 0.0005


class Setup(NamedTuple):
    rx: Sequence[str]
    worker: str
    victims: Sequence[str]
    goals: Sequence[str] = ("plain",)


class Ordeal:
    """`budget` holds one permit for each kill that all goals together may still make."""

    def __init__(self, folder: Path, seed: int, setup: Setup, budget: threading.Semaphore) -> None:
        self._scratch, self._setup, self._budget = Scratch(folder), setup, budget
        self._plan = PLANS[setup.goals[seed % len(setup.goals)]](seed, folder)
        self._rng = random.Random(f"kills {seed}")
        self._asked = threading.Semaphore(0)
        self._kills: list[Kill] = []
        self._first_request_at = 0.0
        self.launch_s = 0.0
        traces.prepare(self._scratch)

    def run(self, unbroken: "Ordeal | None" = None) -> Aftermath:
        """`unbroken` is the same goal, already run. Without one, nothing is killed."""
        with ScriptedServer() as server:
            server.respond = self._respond
            self._scratch.env["RX_BASE_URL"] = server.url
            started_at = time.monotonic()
            process = self._launch(resume=False)
            try:
                while unbroken and process.poll() is None and self._budget.acquire(blocking=False):
                    kill = self._strike(process, unbroken.launch_s)
                    if kill is None:
                        self._budget.release()
                        continue
                    self._kills.append(kill)
                    if kill.hit_rx:
                        process = self._launch(resume=bool(kill.after.events))
                    if unlogged_effects(self._plan.proposed, kill.after):
                        break  # more kills would only blur the evidence
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_HUNG_AFTER_S)
            finally:
                exit_code = process.poll()
                leftovers = self._scratch.end_leftovers(grace_s=5 if exit_code is not None else 0)
                process.wait()
        self.launch_s = self._first_request_at - started_at
        end = traces.observe(self._scratch)
        wanted = traces.observe(unbroken._scratch) if unbroken else end
        leftovers += map(str, self._scratch.rx_home.glob("goals/*/branches/*"))
        return Aftermath(
            proposed=self._plan.proposed,
            kills=self._kills,
            end=end,
            exit_code=exit_code,
            mirror=traces.mirrored_events(self._scratch),  # before a reader could mend it
            requests=server.requests,
            rejections=server.rejections,
            replay_fault=self._replay() if unbroken else "",
            leftovers=leftovers,
            unbroken_files=wanted.files,
            unbroken_course=wanted.course(),
        )

    def _respond(self, request: Json) -> Reply:
        self._first_request_at = self._first_request_at or time.monotonic()
        self._asked.release()
        return self._plan.reply(request)

    def _launch(self, *, resume: bool) -> subprocess.Popen[bytes]:
        start = ["run", "Do as planned.", "--id", traces.GOAL, "--check", CHECK]
        start += ["--allow-write", str(self._scratch.folder / EVIDENCE), *self._plan.options()]
        arguments = ["resume", traces.GOAL] if resume else [*start, "--worker", self._setup.worker]
        return self._scratch.start([*self._setup.rx, *arguments])

    def _strike(self, process: subprocess.Popen[bytes], launch_s: float) -> Kill | None:
        victim = self._rng.choice(self._setup.victims)
        self._await_moment(process, launch_s)
        worker = self._find_worker(process) if victim != "rx" else None
        hit_worker = False
        if victim != "worker":
            process.kill()
        if worker:
            with suppress(psutil.NoSuchProcess):
                hit_worker = worker.status() != psutil.STATUS_ZOMBIE
                worker.kill()
        hit_rx = victim != "worker" and process.wait() == -signal.SIGKILL
        if not (hit_rx or hit_worker):
            return None
        after = traces.observe(self._scratch)
        is_inline = self._setup.worker == "inline"
        return Kill(hit_rx, max(len(after.open_calls()), 1) if is_inline else hit_worker, after)

    def _await_moment(self, process: subprocess.Popen[bytes], launch_s: float) -> None:
        """Count from a model request, mostly: by the clock, most kills would hit the imports."""
        if self._rng.random() < _SHARE_DURING_LAUNCH:
            time.sleep(launch_s * self._rng.uniform(0.5, 1.2))  # opening the store, and recovery
            return
        while self._asked.acquire(blocking=False):
            pass
        # By its logarithm, so that as many land in an instant call as in a slow one.
        exponents = math.log10(_SOONEST_S), math.log10(self._plan.latest_kill_s)
        requests, delay_s = self._rng.randint(1, 3), 10 ** self._rng.uniform(*exponents)
        deadline = time.monotonic() + _HUNG_AFTER_S
        while requests and process.poll() is None:
            requests -= self._asked.acquire(timeout=0.05)
            if time.monotonic() > deadline:
                raise TimeoutError(f"rx asked the model nothing for {_HUNG_AFTER_S} s")
        time.sleep(delay_s)

    def _find_worker(self, process: subprocess.Popen[bytes]) -> psutil.Process | None:
        """The goal's, or a branch's."""
        folder = self._scratch.rx_home / "goals" / traces.GOAL
        locks = [folder / "spool/lock"]
        with suppress(OSError):
            locks += sorted(folder.glob("branches/*/spool/lock"))
        for lock in self._rng.sample(locks, len(locks)):
            with suppress(OSError, ValueError, psutil.Error):
                if self._is_worker(holder := psutil.Process(int(lock.read_text()))):
                    return holder
        with suppress(psutil.Error):  # one that is still starting holds no lock
            return next(filter(self._is_worker, psutil.Process(process.pid).children()), None)
        return None

    def _is_worker(self, process: psutil.Process) -> bool:
        return self._scratch.owns(process) and "_worker" in process.cmdline()

    def _replay(self) -> str:
        failed = self._scratch.start([*self._setup.rx, "replay", traces.GOAL]).wait()
        return self._scratch.last_words() if failed else ""

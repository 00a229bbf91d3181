"""Takes one goal to its end, killing and resuming it on the way."""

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
from benchmarks.crash.plan import CHECK, EVIDENCE, Plan
from benchmarks.scratch import Scratch
from tests.support.server import ScriptedServer
from tests.support.turns import Json, Reply

_HUNG_AFTER_S = 60
_SHARE_DURING_LAUNCH = 0.15
_DELAY_EXPONENTS = (-3.3, -1.0)  # 0.5 to 100 ms: as many in an instant call as in a slow one


class Setup(NamedTuple):
    rx: Sequence[str]
    worker: str
    victims: Sequence[str]


class Ordeal:
    """`budget` holds one permit for each kill that all goals together may still make."""

    def __init__(self, folder: Path, seed: int, setup: Setup, budget: threading.Semaphore) -> None:
        self._scratch, self._setup, self._budget = Scratch(folder), setup, budget
        self._plan, self._rng = Plan(seed), random.Random(f"kills {seed}")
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
            unbroken_files=traces.observe(unbroken._scratch).files if unbroken else end.files,
        )

    def _respond(self, request: Json) -> Reply:
        self._first_request_at = self._first_request_at or time.monotonic()
        self._asked.release()
        return self._plan.reply(request)

    def _launch(self, *, resume: bool) -> subprocess.Popen[bytes]:
        start = ["run", "Do as planned.", "--id", traces.GOAL, "--check", CHECK]
        start += ["--allow-write", str(self._scratch.folder / EVIDENCE)]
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
        hit_tools = hit_worker or self._setup.worker == "inline"
        return Kill(hit_rx, hit_tools, traces.observe(self._scratch))

    def _await_moment(self, process: subprocess.Popen[bytes], launch_s: float) -> None:
        """Count from a model request, mostly: by the clock, most kills would hit the imports."""
        if self._rng.random() < _SHARE_DURING_LAUNCH:
            time.sleep(launch_s * self._rng.uniform(0.5, 1.2))  # opening the store, and recovery
            return
        while self._asked.acquire(blocking=False):
            pass
        requests, delay_s = self._rng.randint(1, 3), 10 ** self._rng.uniform(*_DELAY_EXPONENTS)
        deadline = time.monotonic() + _HUNG_AFTER_S
        while requests and process.poll() is None:
            requests -= self._asked.acquire(timeout=0.05)
            if time.monotonic() > deadline:
                raise TimeoutError(f"rx asked the model nothing for {_HUNG_AFTER_S} s")
        time.sleep(delay_s)

    def _find_worker(self, process: subprocess.Popen[bytes]) -> psutil.Process | None:
        lock = self._scratch.rx_home / "goals" / traces.GOAL / "spool" / "lock"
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

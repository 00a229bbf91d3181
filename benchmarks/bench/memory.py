"""The peak memory of all that a subject starts, in runs of their own: sampling takes time."""

import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import psutil

from benchmarks.bench.agents.agent import Agent
from benchmarks.bench.trial import run_goal
from benchmarks.scratch import Scratch

INTERVAL_S = 0.02


class Peak(NamedTuple):
    rss: int
    pss: int  # 0 where the system does not tell


def peak_of(agent: Agent, steps: int) -> Peak:
    samples = [Peak(0, 0)]

    def watch(scratch: Scratch, process: subprocess.Popen[bytes]) -> None:
        root, before = psutil.Process(process.pid), set[psutil.Process]()
        while process.poll() is None:
            with suppress(psutil.Error):
                detached = (p for p in psutil.process_iter() if _is_younger(p, root))
                now = {root, *root.children(recursive=True), *filter(scratch.owns, detached)}
                # Between fork and exec a child shows all its parent's memory, so skip newborns.
                samples.append(total(now & before))
                before = now
            time.sleep(INTERVAL_S)

    run_goal(agent.start, steps, watch=watch, dialect=agent.dialect)
    return Peak(*map(max, zip(*samples, strict=True)))


def _is_younger(process: psutil.Process, than: psutil.Process) -> bool:
    try:
        return bool(process.create_time() >= than.create_time())
    except psutil.Error:
        return False


def total(processes: Iterable[psutil.Process]) -> Peak:
    rss = pss = 0
    for process in processes:
        with suppress(psutil.Error):
            resident = process.memory_info().rss
            try:
                shared_out = getattr(process.memory_full_info(), "pss", 0)
            except psutil.AccessDenied:  # only root may look into a sandboxing worker
                shared_out = resident
            rss, pss = rss + resident, pss + shared_out
    return Peak(rss, pss)

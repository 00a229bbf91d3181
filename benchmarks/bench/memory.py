"""The peak memory of a process and all below it, in runs of their own: sampling takes time."""

import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from benchmarks.bench.trial import Subject, run_goal

INTERVAL_S = 0.02


class Peak(NamedTuple):
    rss: int
    pss: int  # 0 where the system does not tell


def peak_of(subject: Subject, steps: int) -> Peak:
    samples = [Peak(0, 0)]

    def watch(process: subprocess.Popen[bytes]) -> None:
        root, before = psutil.Process(process.pid), set[psutil.Process]()
        while process.poll() is None:
            with suppress(psutil.Error):
                now = {root, *root.children(recursive=True)}
                # Between fork and exec a child shows all its parent's memory, so skip newborns.
                samples.append(_sum(now & before))
                before = now
            time.sleep(INTERVAL_S)

    run_goal(subject, steps, watch=watch)
    return Peak(*map(max, zip(*samples, strict=True)))


def _sum(processes: set[psutil.Process]) -> Peak:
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

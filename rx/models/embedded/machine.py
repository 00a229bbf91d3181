"""The cores and memory that this process may really use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def usable_cores(root: Path = Path("/")) -> int:
    """More threads than this only wait for each other, which is far slower than too few."""
    return max(1, min([_physical_cores(root), *_cpu_quotas(root)]))


def usable_memory(root: Path = Path("/")) -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _cgroups(root, "memory"):
        limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
        if limit.isdigit():
            limits.append(int(limit))
    return min(limits)


def _physical_cores(root: Path) -> int:
    if not hasattr(os, "sched_getaffinity"):
        import psutil

        return psutil.cpu_count(logical=False) or 1
    cpus = root / "sys/devices/system/cpu"
    return len(
        {
            _read(cpus / f"cpu{cpu}/topology/thread_siblings_list") or cpu
            for cpu in os.sched_getaffinity(0)
        }
    )


def _cpu_quotas(root: Path) -> Iterator[int]:
    for group in _cgroups(root, "cpu"):
        quota, _, period = _read(group / "cpu.max").partition(" ")
        if not quota:
            quota, period = _read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us")
        if quota.isdigit() and period.isdigit():
            yield math.floor(int(quota) / int(period))


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's groups, in cgroup v1 and v2, and their ancestors, whose limits bind too."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            below = Path(group.lstrip("/"))
            yield from (mount / folder for folder in (below, *below.parents))


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""

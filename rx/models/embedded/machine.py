"""The cores and memory that this process may really use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

GIB = 1 << 30


def usable_cores(root: Path = Path("/")) -> int:
    """More threads than this only wait for each other, which is far slower than too few."""
    return max(1, min([_physical_cores(root), *_cpu_quotas(root)]))


def installed_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def usable_memory(root: Path = Path("/")) -> int:
    limits = [installed_memory()]
    for group in _cgroups(root, "memory"):
        limit = read_fact(group / "memory.max") or read_fact(group / "memory.limit_in_bytes")
        if limit.isdigit():
            limits.append(int(limit))
    return min(limits)


def default_window(memory: int) -> int:
    """The whole window is allocated at the start, at up to 200 kB a token for a small model."""
    if memory >= 12 * GIB:
        return 32_768
    if memory >= 7 * GIB:
        return 16_384
    return 8_192 if memory >= 4.5 * GIB else 4_096


def _physical_cores(root: Path) -> int:
    if not hasattr(os, "sched_getaffinity"):
        try:
            import psutil
        except ImportError:  # it comes with the embedded engine
            return os.cpu_count() or 1
        return psutil.cpu_count(logical=False) or 1
    cpus = root / "sys/devices/system/cpu"
    return len(
        {
            read_fact(cpus / f"cpu{cpu}/topology/thread_siblings_list") or cpu
            for cpu in os.sched_getaffinity(0)
        }
    )


def _cpu_quotas(root: Path) -> Iterator[int]:
    for group in _cgroups(root, "cpu"):
        quota, _, period = read_fact(group / "cpu.max").partition(" ")
        if not quota:
            quota, period = (
                read_fact(group / "cpu.cfs_quota_us"),
                read_fact(group / "cpu.cfs_period_us"),
            )
        if quota.isdigit() and period.isdigit():
            yield math.floor(int(quota) / int(period))


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's groups, in cgroup v1 and v2, and their ancestors, whose limits bind too."""
    for line in read_fact(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            below = Path(group.lstrip("/"))
            yield from (mount / folder for folder in (below, *below.parents))


def read_fact(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""

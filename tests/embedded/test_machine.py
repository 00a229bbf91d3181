import os

import pytest

from rx.models.embedded.machine import usable_cores, usable_memory

V2 = {"proc/self/cgroup": "0::/outer/inner"}
V1 = {"proc/self/cgroup": "4:memory:/job\n1:cpu,cpuacct:/job"}
HYPERTHREADS = {
    f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list": f"{cpu % 4},{cpu % 4 + 4}"
    for cpu in range(8)
}


@pytest.fixture
def root_with(tmp_path):
    def write(files):
        for name, text in files.items():
            path = tmp_path / (
                name if name.startswith(("proc", "sys")) else f"sys/fs/cgroup/{name}"
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("affinity", "files", "cores"),
    [
        (range(8), {}, 8),
        (range(8), HYPERTHREADS, 4),
        ({0, 1, 4}, HYPERTHREADS, 2),
        (range(8), V2 | {"outer/inner/cpu.max": "max 100000", "outer/cpu.max": "250000 100000"}, 2),
        (range(8), V2 | {"cpu.max": "50000 100000"}, 1),
        (range(8), V1 | {"cpu/cpu.cfs_quota_us": 300000, "cpu/cpu.cfs_period_us": 100000}, 3),
        (range(8), V1 | {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 8),
    ],
)
def test_usable_cores(monkeypatch, root_with, affinity, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: affinity, raising=False)
    assert usable_cores(root_with(files)) == cores


@pytest.mark.parametrize(
    "files",
    [
        V2 | {"outer/inner/memory.max": "max", "outer/memory.max": 5000},
        V1 | {"memory/job/memory.limit_in_bytes": 5000, "memory/memory.limit_in_bytes": 2**63},
    ],
)
def test_memory_is_the_tightest_limit(root_with, files):
    assert usable_memory(root_with(files)) == 5000

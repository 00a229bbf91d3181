import sys

import pytest

from rx.models.inventory.gpus import GIB, MIB, Gpu
from rx.models.inventory.hardware import detect

PCI = "sys/bus/pci/devices/0000:03:00.0"
RADEON = {
    f"{PCI}/vendor": "0x1002",
    f"{PCI}/class": "0x030000",
    f"{PCI}/mem_info_vram_total": 16 * GIB,
    f"{PCI}/drm/renderD128/dev": "226:128",
}
TWO_CARDS = "echo '0, GPU-aa1, NVIDIA RTX 4090, 24564'; echo '1, GPU-bb2, NVIDIA T4, 15360'"


@pytest.fixture
def machine_with(tmp_path, programs, monkeypatch):
    monkeypatch.setenv("PATH", str(programs.folder))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def build(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        return detect(tmp_path)

    return build


def test_a_container_sees_its_own_limit(machine_with):
    limit = {"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": 10**9}
    found = machine_with(limit | {"proc/cpuinfo": "model\t: 1\nmodel name\t: Fast   Chip"})
    assert (found.cpu, found.memory, found.memory_is_limited) == ("Fast Chip", 10**9, True)
    assert (found.gpus, found.gpu_memory) == ((), 0)


@pytest.mark.parametrize(
    ("visible", "mebibytes"), [(None, 39924), ("1", 15360), ("GPU-aa", 24564), ("", 0), ("-1", 0)]
)
def test_nvidia_cards_add_up_unless_hidden(machine_with, programs, monkeypatch, visible, mebibytes):
    programs("nvidia-smi", TWO_CARDS)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    found = machine_with({})
    assert [gpu.name for gpu in found.gpus] == ["NVIDIA RTX 4090", "NVIDIA T4"]
    assert found.gpu_memory == mebibytes * MIB


def test_a_chip_without_memory_of_its_own_shares_the_machines(machine_with, programs):
    programs("nvidia-smi", "echo '0, GPU-1, NVIDIA GB10, [N/A]'")
    found = machine_with({})
    assert found.gpus == (Gpu("nvidia", "NVIDIA GB10", found.memory * 3 // 4, shared=True),)


@pytest.mark.parametrize("script", [None, "echo 'version mismatch'; exit 18", r"printf '\377,'"])
def test_an_nvidia_card_without_a_working_driver_is_named(machine_with, programs, script):
    if script:
        programs("nvidia-smi", script)
    (gpu,) = machine_with({f"{PCI}/vendor": "0x10de", f"{PCI}/class": "0x030200"}).gpus
    assert gpu.memory == 0
    assert "Install its driver" in gpu.obstacle


def test_an_amd_card_counts_only_where_its_device_is_open(machine_with):
    assert "/dev/dri" in machine_with(RADEON).gpus[0].obstacle
    assert machine_with({"dev/dri/renderD128": ""}).gpus == (Gpu("amd", "AMD GPU", 16 * GIB),)
    assert machine_with({f"{PCI}/class": "0x040300"}).gpus == ()  # its sound device


@pytest.mark.parametrize(("limit", "lent"), [(0, 600 * MIB), (800, 800 * MIB)])
def test_apple_silicon_lends_part_of_its_memory(machine_with, programs, monkeypatch, limit, lent):
    monkeypatch.setattr(sys, "platform", "darwin")
    programs("sysctl", f'case $2 in iogpu*) echo {limit};; *) echo "Apple M4";; esac')
    found = machine_with({"proc/self/cgroup": "0::/", "sys/fs/cgroup/memory.max": 900 * MIB})
    assert (found.cpu, found.gpus) == ("Apple M4", (Gpu("apple", "Apple M4", lent, shared=True),))

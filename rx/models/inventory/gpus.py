"""Finds graphics cards by asking their drivers, with no GPU library loaded."""

import csv
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rx.host.environment import user_environment
from rx.models.embedded.machine import read_fact

Vendor = Literal["nvidia", "amd", "apple"]
MIB, GIB = 1 << 20, 1 << 30
_PROGRAM_TIMEOUT_S = 5
_NVIDIA_ID, _AMD_ID, _DISPLAY_CLASS = "0x10de", "0x1002", "0x03"


class Gpu(NamedTuple):
    vendor: Vendor
    name: str
    memory: int  # what a model may take; 0 where the card cannot be used
    shared: bool = False  # that memory is a part of the machine's own
    obstacle: str | None = None  # why it cannot be used, and what would mend that


def find_gpus(memory: int, root: Path = Path("/")) -> list[Gpu]:
    if sys.platform == "darwin":
        return _apple(memory)
    return [*_nvidia(memory, root), *_amd(root)]


def ask_program(*command: str) -> str | None:
    """None where the program is missing, fails or hangs, as it does over a broken driver."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROGRAM_TIMEOUT_S,
            env=user_environment(),
            check=True,
            errors="replace",
        ).stdout.strip()
    except (OSError, subprocess.SubprocessError):
        return None


def _nvidia(memory: int, root: Path) -> Iterator[Gpu]:
    query = "--query-gpu=index,uuid,name,memory.total"
    table = ask_program("nvidia-smi", query, "--format=csv,noheader,nounits") or ""
    rows = [row for row in csv.reader(table.splitlines(), skipinitialspace=True) if len(row) == 4]
    for index, uuid, name, mebibytes in rows:
        if not _is_visible(index, uuid):
            yield Gpu("nvidia", name, 0, obstacle="CUDA_VISIBLE_DEVICES hides it")
        elif mebibytes.isdecimal():
            yield Gpu("nvidia", name, int(mebibytes) * MIB)
        elif "N/A" in mebibytes or "Not Supported" in mebibytes:  # a chip with no memory of its own
            yield Gpu("nvidia", name, memory * 3 // 4, shared=True)
        else:
            yield Gpu("nvidia", name, 0, obstacle="nvidia-smi does not tell its memory")
    if not rows and any(_cards(root, _NVIDIA_ID)):
        obstacle = "nvidia-smi does not see it. Install its driver, or pass the container a GPU"
        yield Gpu("nvidia", "NVIDIA GPU", 0, obstacle=obstacle)


def _is_visible(index: str, uuid: str) -> bool:
    setting = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in (setting or "").split(",") if name.strip()]
    return setting is None or any(name == index or uuid.startswith(name) for name in names)


def _amd(root: Path) -> Iterator[Gpu]:
    for card in _cards(root, _AMD_ID):
        name, size = read_fact(card / "product_name"), read_fact(card / "mem_info_vram_total")
        gpu = Gpu("amd", name or "AMD GPU", 0)
        # A container sees its host's cards in sysfs, whether or not it was given their devices.
        devices = [root / "dev/dri" / node.name for node in card.glob("drm/renderD*")]
        if not size.isdecimal():
            yield gpu._replace(obstacle="the amdgpu driver is not loaded")
        elif any(os.access(device, os.R_OK | os.W_OK) for device in devices):
            yield gpu._replace(memory=int(size))
        else:
            obstacle = "/dev/dri is closed. Join the group `render`, or pass the container a GPU"
            yield gpu._replace(obstacle=obstacle)


def _cards(root: Path, vendor: str) -> Iterator[Path]:
    for device in sorted((root / "sys/bus/pci/devices").glob("*")):
        is_display = read_fact(device / "class").startswith(_DISPLAY_CLASS)
        if is_display and read_fact(device / "vendor") == vendor:
            yield device


def _apple(memory: int) -> list[Gpu]:
    chip = ask_program("sysctl", "-n", "machdep.cpu.brand_string") or ""
    if not (chip.startswith("Apple") or platform.machine() == "arm64"):
        return []
    # Unless its owner has set a limit, macOS lends the GPU about two thirds of the memory.
    limit = ask_program("sysctl", "-n", "iogpu.wired_limit_mb") or ""
    lent = int(limit) * MIB if limit.isdecimal() else 0
    usual = memory * 3 // 4 if memory > 36 * GIB else memory * 2 // 3
    return [Gpu("apple", chip or "Apple silicon", lent or usual, shared=True)]

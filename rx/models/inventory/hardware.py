"""This machine, as far as it decides which model can run."""

import platform
import re
import sys
from pathlib import Path
from typing import NamedTuple

from rx.models.embedded.machine import installed_memory, read_fact, usable_cores, usable_memory
from rx.models.inventory.gpus import Gpu, ask_program, find_gpus


class Hardware(NamedTuple):
    cpu: str
    cores: int
    memory: int
    memory_is_limited: bool = False  # by a container, or another cgroup
    gpus: tuple[Gpu, ...] = ()

    @property
    def gpu_memory(self) -> int:
        """An engine spreads a model over several cards, but only over those of one vendor."""
        vendors = {gpu.vendor for gpu in self.gpus}
        return max((sum(g.memory for g in self.gpus if g.vendor == v) for v in vendors), default=0)


def detect(root: Path = Path("/")) -> Hardware:
    memory = usable_memory(root)
    gpus = tuple(find_gpus(memory, root))
    return Hardware(_cpu(root), usable_cores(root), memory, memory < installed_memory(), gpus)


def _cpu(root: Path) -> str:
    if sys.platform == "darwin":
        name = ask_program("sysctl", "-n", "machdep.cpu.brand_string")
    else:
        found = re.search(r"(?m)^(?:model name|Model)\s*: (.+)", read_fact(root / "proc/cpuinfo"))
        name = found[1] if found else None
    return " ".join((name or platform.machine()).split())

"""Which of the catalogue's models a machine can run, and which of those to recommend."""

from typing import Literal

from rx.models.embedded.machine import default_window
from rx.models.inventory.catalogue import CATALOGUE, Build, Entry
from rx.models.inventory.hardware import Hardware

Fit = Literal["gpu", "cpu", "slow", "no"]

_SHARE_OF_MEMORY = 0.75  # the rest is for the system, and for the goal's own commands
_SHARE_OF_A_CARD = 0.95
_BILLIONS_FOR_A_CPU, _CORES_FOR_A_LARGE_MODEL = 4.5, 4


def memory_needed(entry: Entry, build: Build, hardware: Hardware) -> int:
    return entry.memory_needed(build, default_window(hardware.memory))


def room_in_memory(hardware: Hardware) -> int:
    return int(hardware.memory * _SHARE_OF_MEMORY)


def fit_of(entry: Entry, build: Build, hardware: Hardware) -> Fit:
    needed = memory_needed(entry, build, hardware)
    if needed <= hardware.gpu_memory * _SHARE_OF_A_CARD:
        return "gpu"
    if needed > room_in_memory(hardware):
        return "no"
    # A long prompt passes through all of a model's experts, which takes more than a few cores.
    billions = entry.active if hardware.cores >= _CORES_FOR_A_LARGE_MODEL else entry.parameters
    return "cpu" if billions <= _BILLIONS_FOR_A_CPU else "slow"


def suitable(provider: str, hardware: Hardware) -> list[Entry]:
    """The best first. A model that the GPU holds beats a better one that it does not."""
    fits = {e: fit_of(e, e.build_for(provider), hardware) for e in reversed(CATALOGUE)}
    found = [entry for entry, fit in fits.items() if fit in ("gpu", "cpu")]
    # Not so for the very smallest, which are too weak to be worth their speed.
    return sorted(found, key=lambda entry: fits[entry] != "gpu" or entry.parameters < 4)

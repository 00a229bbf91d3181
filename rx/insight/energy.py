"""Reads the machine's own energy counters: RAPL for processors and memory, NVML for NVIDIA's GPUs.

They count the whole device, whatever else it is doing. With no counter there is no figure.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

_POWERCAP = "/sys/class/powercap"
_LOOK_S = 30  # a RAPL counter can wrap within minutes, and twice would go unnoticed


class Counter(NamedTuple):
    meter: str
    read: Callable[[], float]  # in joules. It raises OSError or ValueError
    wraps_at: float | None = None


class Reading:
    """Whole once its measurement has ended. `None`: a counter failed meanwhile, or never moved."""

    def __init__(self) -> None:
        self.joules: float | None = 0.0


class Meter:
    """Measurements that overlap share the energy of that time, so none is counted twice."""

    def __init__(self, counters: Sequence[Counter]) -> None:
        self.name = "+".join(dict.fromkeys(counter.meter for counter in counters))
        self._counters, self._lock = counters, threading.Lock()
        self._last: list[float] | None = None
        self._under_way: list[Reading] = []

    @contextmanager
    def measuring(self) -> Iterator[Reading]:
        reading, over = Reading(), threading.Event()

        def watch() -> None:
            while not over.wait(_LOOK_S):
                with self._lock:
                    self._share_out()

        with self._lock:
            self._share_out()
            self._under_way.append(reading)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield reading
        finally:
            over.set()
            with self._lock:
                self._share_out()
                self._under_way.remove(reading)
            reading.joules = reading.joules or None  # a virtual machine's counters stand still

    def _share_out(self) -> None:
        before, used = self._last, None
        try:
            self._last = [counter.read() for counter in self._counters]
            if before:
                used = sum(map(_rise, self._counters, before, self._last))
        except (OSError, ValueError):
            self._last = None
        for reading in self._under_way:
            if used is None or reading.joules is None:
                reading.joules = None
            else:
                reading.joules += used / len(self._under_way)


def _rise(counter: Counter, before: float, after: float) -> float:
    if after >= before:
        return after - before
    if counter.wraps_at is None:
        raise ValueError("the counter was reset")
    return after - before + counter.wraps_at


@cache
def machines_meter() -> Meter | None:
    counters = [*rapl_counters(Path(os.environ.get("RX_POWERCAP") or _POWERCAP)), *nvml_counters()]
    return Meter(counters) if counters else None


def rapl_counters(powercap: Path) -> list[Counter]:
    """A package holds its cores but not the memory, and `psys` and the MMIO zones repeat it."""
    counters = []
    try:
        for zone in sorted(powercap.glob("intel-rapl:*")):  # AMD's have that name too
            if (zone / "name").read_text().startswith(("package", "dram")):
                read = partial(_microjoules, zone / "energy_uj")
                read()
                counters.append(Counter("rapl", read, _microjoules(zone / "max_energy_range_uj")))
    except (OSError, ValueError):
        return []  # most kernels let only root read them, and some of the zones would mislead
    return counters


def _microjoules(path: Path) -> float:
    return int(path.read_text()) / 1e6


def nvml_counters() -> list[Counter]:
    import ctypes

    try:
        ctypes.CDLL("libnvidia-ml.so.1")  # with no driver, the bindings' import is saved
        import pynvml
    except (OSError, ImportError):
        return []

    def joules(device: object) -> float:
        try:
            return float(pynvml.nvmlDeviceGetTotalEnergyConsumption(device)) / 1000
        except pynvml.NVMLError as error:
            raise OSError(error.value) from error

    counters = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        for number in range(pynvml.nvmlDeviceGetCount()):
            read = partial(joules, pynvml.nvmlDeviceGetHandleByIndex(number))
            with suppress(OSError):  # a card from before Volta has no counter
                read()
                counters.append(Counter("nvml", read))
    return counters

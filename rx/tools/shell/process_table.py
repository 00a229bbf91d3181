"""The machine's processes: from /proc where there is one, else from `ps`."""

import os
import subprocess
import sys
import time
from functools import cache
from typing import NamedTuple

HAS_PROC = sys.platform == "linux" and os.path.exists("/proc/self/stat")
_PS_PRECISION_S = 2


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    session: int
    started: int
    mark: str | None = None  # the value of the variable that was asked for


@cache
def numbering() -> str:
    """Names the boot and the namespace in which process IDs and start times mean something."""
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip() + os.readlink("/proc/self/ns/pid")
    except OSError:
        return os.uname().nodename


def start_time(child: int) -> int:
    """Of a child that was only just started."""
    return int(_stat_fields(child)[19]) if HAS_PROC else int(time.time())


def same_start(one: int, other: int) -> bool:
    return abs(one - other) <= (0 if HAS_PROC else _PS_PRECISION_S)


def living_processes(variable: str) -> list[Process]:
    return _from_proc(variable) if HAS_PROC else _from_ps(variable)


def _stat_fields(pid: int) -> list[bytes]:
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        # The program's name comes before these, and may hold spaces and brackets.
        return file.read(2048).rpartition(b")")[2].split()


def _from_proc(variable: str) -> list[Process]:
    processes = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            fields = _stat_fields(pid)
            parent, group, session = map(int, fields[1:4])
        except (OSError, ValueError):
            continue
        # A process whose first thread has ended shows as a zombie while its others run.
        if session and (fields[0] not in b"ZX" or int(fields[17]) > 1):
            mark = _mark(pid, variable)
            processes.append(Process(pid, parent, group, session, int(fields[19]), mark))
    return processes


def _mark(pid: int, variable: str) -> str | None:
    try:
        with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
            _, found, rest = (b"\0" + file.read()).partition(f"\0{variable}=".encode())
    except OSError:
        return None
    return os.fsdecode(rest.partition(b"\0")[0]) if found else None


def _from_ps(variable: str) -> list[Process]:
    everything = ["-AEww"] if sys.platform == "darwin" else ["axeww"]
    columns = [f"-o{name}=" for name in ("pid", "ppid", "pgid", "stat", "lstart", "command")]
    env = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC0"}
    listing = subprocess.run(
        ["ps", *everything, *columns], stdin=subprocess.DEVNULL, capture_output=True, env=env
    )
    processes = []
    for line in listing.stdout.decode("utf-8", "replace").split("\n"):
        try:
            pid, parent, group, state, _, month, day, clock, year, rest = line.split(None, 9)
            started = _utc_seconds(year, month, day, clock)
            session = os.getsid(int(pid))
        except (OSError, ValueError):
            continue
        _, found, value = rest.partition(f" {variable}=")
        if not state.startswith("Z"):
            mark = value.partition(" ")[0] if found else None
            processes.append(Process(int(pid), int(parent), int(group), session, started, mark))
    return processes


def _utc_seconds(year: str, month: str, day: str, clock: str) -> int:
    import calendar

    # Not strptime, which would expect the month in the user's language.
    number = "JanFebMarAprMayJunJulAugSepOctNovDec".index(month) // 3 + 1
    return calendar.timegm((int(year), number, int(day), *map(int, clock.split(":"))))

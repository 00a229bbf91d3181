"""The entry points that installed packages declare for rx, in the groups `rx.KIND`."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_GROUP = "rx."
_METADATA = (".dist-info", ".egg-info")


class EntryPoint(NamedTuple):
    kind: str
    name: str
    target: str  # MODULE:ATTRIBUTE
    package: str


def entry_points() -> list[EntryPoint]:
    """Read here, since importing `importlib.metadata` alone would add a tenth to every launch."""
    found: list[EntryPoint] = []
    seen = set()
    for folder, name in _metadata_folders():
        package = name.rpartition(".")[0].partition("-")[0].lower().replace("_", "-")
        if package not in seen:  # the first on the path is the one that gets imported
            seen.add(package)
            with suppress(OSError), open(f"{folder}/{name}/entry_points.txt", "rb") as file:
                found += _parse(file.read(), package)
    return found


def _metadata_folders() -> Iterator[tuple[str, str]]:
    # The current folder is a workspace, where a model may have written anything.
    for folder in dict.fromkeys(filter(os.path.isabs, map(str, sys.path))):
        with suppress(OSError):
            yield from ((folder, n) for n in sorted(os.listdir(folder)) if n.endswith(_METADATA))


def _parse(data: bytes, package: str) -> Iterator[EntryPoint]:
    if f"[{_GROUP}".encode() not in data:
        return
    group = ""
    for line in map(str.strip, data.decode("utf-8-sig", "replace").splitlines()):
        if line.startswith("["):
            group = line.strip("[]")
        elif group.startswith(_GROUP) and "=" in line and not line.startswith(("#", ";")):
            name, _, target = line.partition("=")
            target = target.partition("[")[0].replace(" ", "")  # extras may follow in brackets
            yield EntryPoint(group.removeprefix(_GROUP), name.strip(), target, package)

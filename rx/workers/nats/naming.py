"""A pool worker's name, by which its goals find it again after a restart."""

import hashlib
import itertools
import os
import re
import socket
from pathlib import Path

from rx.host.locks import FileLock
from rx.host.paths import make_private_dir
from rx.workers.nats.address import NAME


def take_name(names: Path, pool: str, offer: str) -> str:
    """The first name kept for this pool and offer that no living process has.

    Workers that differ only in their start may swap names: they share spools and workspaces.
    """
    kind = hashlib.sha256(os.fsencode(offer)).hexdigest()[:12]
    folder = make_private_dir(names / f"{pool}-{kind}")
    number = next(n for n in itertools.count(1) if FileLock(folder / f"{n}.lock").acquire())
    kept = folder / str(number)
    if kept.exists() and NAME.fullmatch(name := kept.read_text(errors="replace")):
        return name
    host = re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname().partition(".")[0]).strip("-")
    # Host names repeat, and in a container they change.
    name = f"{host[:40] or 'worker'}-{os.urandom(3).hex()}"
    with kept.open("w") as file:
        file.write(name)
        file.flush()
        os.fsync(file.fileno())
    return name

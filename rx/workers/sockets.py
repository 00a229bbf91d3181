"""The Unix socket in a spool, through which a later runner finds the goal's worker."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_NAME = "socket"
_MAX_ADDRESS_BYTES = 100


def listen(folder: Path) -> socket.socket:
    (folder / _NAME).unlink(missing_ok=True)
    server = socket.socket(socket.AF_UNIX)
    try:
        with _address(folder) as address:
            server.bind(address)
        server.listen()
    except OSError:
        server.close()
        raise
    return server


def dial(folder: Path) -> socket.socket | None:
    client = socket.socket(socket.AF_UNIX)
    try:
        client.settimeout(5)
        with _address(folder) as address:
            client.connect(address)
        client.settimeout(None)
    except OSError:
        client.close()
        return None
    return client


def hang_up(folder: Path) -> None:
    (folder / _NAME).unlink(missing_ok=True)


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A name for the socket that fits an address, however deep the folder lies."""
    if len(os.fsencode(folder / _NAME)) <= _MAX_ADDRESS_BYTES:
        yield str(folder / _NAME)
    elif os.path.isdir("/proc/self/fd"):
        fd = os.open(folder, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{fd}/{_NAME}"
        finally:
            os.close(fd)
    else:
        import tempfile

        with tempfile.TemporaryDirectory(dir="/tmp") as short:
            os.symlink(folder, f"{short}/spool")
            yield f"{short}/spool/{_NAME}"

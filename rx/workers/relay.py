"""`rx worker` on standard input and output: passes a runner's messages to its goal's worker.

The relay dies with its connection. The worker behind it is detached, so commands go on.
"""

import socket
import threading
from contextlib import suppress
from pathlib import Path

from rx.core.errors import RxError, UsageError
from rx.workers import protocol
from rx.workers.local import failure_of, reach_worker
from rx.workers.spool import Spool


def relay_stdio(spools: Path, workspace: Path) -> None:
    incoming = open(0, "rb", closefd=False)  # noqa: SIM115 - read until the process ends
    line = incoming.readline(2**16)
    if not line:
        raise UsageError("`rx worker` got no input. With docker or kubectl, add `-i`.")
    opening = protocol.decode(line)
    try:
        if fault := protocol.fault_in_open(opening):
            raise RxError(fault)
        spool = Spool(spools / opening["key"])
        worker, process = reach_worker(spool)
    except (RxError, OSError) as error:
        _write(protocol.encode(protocol.refusal(str(error))))
        return

    runner_left = threading.Event()

    def pass_on() -> None:
        with suppress(OSError):
            worker.sendall(protocol.encode({**opening, "workspace": str(workspace)}))
            while data := incoming.read1(2**18):
                worker.sendall(data)
            runner_left.set()
        with suppress(OSError):
            worker.shutdown(socket.SHUT_WR)

    threading.Thread(target=pass_on, daemon=True).start()
    with suppress(OSError):
        while data := worker.recv(2**18):
            _write(data)
    if not runner_left.is_set() and (failure := failure_of(spool, process)):
        with suppress(OSError):
            _write(b"\n" + protocol.encode(protocol.refusal(failure)))


def _write(data: bytes) -> None:
    with open(1, "wb", closefd=False) as output:
        output.write(data)

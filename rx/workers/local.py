"""Reaches the worker of a spool on this machine, and starts one if it has none."""

import os
import socket
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rx.core.errors import StoreError
from rx.core.events import Json
from rx.host.environment import user_environment
from rx.host.relaunch import rx_command
from rx.workers import sockets
from rx.workers.client import Context, WorkerClient
from rx.workers.inline import place_of
from rx.workers.protocol import Link, LinkLost, Refused
from rx.workers.spool import Spool
from rx.workers.stream import StreamLink
from rx.workers.transport import Survey
from rx.workers.workshop import Workshop

_LOG = "worker.log"

Reached = tuple[socket.socket, subprocess.Popen[bytes] | None]
_started_ahead: dict[Path, Reached] = {}  # by spool


@contextmanager
def head_start(spool: Spool) -> Iterator[None]:
    """Start the worker now, so that it loads while rx does. The first `connect` takes it over."""
    with suppress(OSError, StoreError):  # `connect` meets the same fault, and explains it
        _started_ahead[spool.folder] = reach_worker(spool)
    try:
        yield
    finally:
        if unused := _started_ahead.pop(spool.folder, None):
            connection, process = unused
            connection.close()
            if process:
                process.kill()
                process.wait()


def reach_worker(spool: Spool) -> Reached:
    """A connection, and the worker's process if it is new. Either may prove dead on first use."""
    spool.identify()
    if connection := sockets.dial(spool.folder):
        return connection, None
    ours, theirs = socket.socketpair()
    log = os.open(spool.folder / _LOG, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    try:
        with theirs:
            command = rx_command("_worker", str(spool.folder))
            process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                env=user_environment(),
                start_new_session=True,
            )
    except OSError:
        ours.close()
        raise
    finally:
        os.close(log)
    return ours, process


def failure_of(spool: Spool, process: subprocess.Popen[bytes] | None) -> str | None:
    """Why a worker that has hung up failed by itself. Starting another would not help then."""
    with suppress(OSError, subprocess.TimeoutExpired):
        if process and process.wait(1) > 0:
            log = spool.folder / _LOG
            said = log.read_text(errors="replace").strip().rpartition("\n")[2]
            return f"The worker failed: {said or f'exit {process.returncode}'} (see {log})."
    return None


def connect(spool: Spool) -> Link:
    ahead = _started_ahead.pop(spool.folder, None)
    try:
        connection, process = ahead or reach_worker(spool)
    except OSError as error:
        raise LinkLost(f"The worker could not be started: {error}.") from error

    def explain() -> LinkLost:
        if failure := failure_of(spool, process):
            return Refused(failure)
        with suppress(OSError):
            if (pid := spool.lock.holder()) is not None:
                return LinkLost(f"The worker, process {pid}, does not answer from this machine.")
        return LinkLost("The worker's process ended.")

    def close() -> None:
        connection.close()
        if process:
            with suppress(subprocess.TimeoutExpired):  # it stays while a command runs
                process.wait(0.1)

    return StreamLink(connection.fileno(), connection.fileno(), explain=explain, on_close=close)


class LocalTransport(WorkerClient):
    """Answers questions about this machine itself, so that nothing waits for the worker's start."""

    def __init__(self, spool: Spool, workspace: Path, workshop: Workshop, context: Context) -> None:
        opening = {"key": "local", "workspace": str(workspace)}
        super().__init__(lambda: connect(spool), opening, context, reached=True)
        self._spool, self._workspace, self._workshop = spool, workspace, workshop

    def attach(self) -> Json:
        return place_of(self._spool, self._workspace)

    def configure(self, options: Json) -> None:
        super().configure(options)
        self._send_options()  # ahead of `opened`, so that the first snapshot begins at once

    def survey(self, protect: Sequence[str], options: Json) -> Survey:
        return self._workshop.survey(self._workspace, self._spool.scratch, protect, options)

    def snapshots(self, request: Json) -> Json:
        return self._workshop.snapshots(self._spool.scratch, request)

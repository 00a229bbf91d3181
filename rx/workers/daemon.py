"""The worker: one detached process a goal, which owns its commands and outlives its runner.

Its first runner is on standard input; later ones come through the spool's socket. It exits when
it is told to, has neither a runner nor a call, or has lost its spool. A result's `stay_s` keeps it
that much longer, for a process that waits for a person's answer.
"""

import os
import queue
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rx import __version__
from rx.core.errors import RxError
from rx.core.events import Json, ToolFinished, data_of
from rx.core.history import Call
from rx.core.ports import Toolbox
from rx.workers import protocol, sockets
from rx.workers.spool import Spool, claim_of, unknown
from rx.workers.workshop import Workshop

_BACKLOG = 64  # messages that a runner may lag behind before it misses live output
_TAIL_PIECES = 16
_LOOK_AT_SPOOL_S = 0.5


class Peer:
    """A runner's connection. Sending never blocks: a stalled runner must not stall a command."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.opened = False
        self._lock, self._unsent = threading.Lock(), 0
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def send(self, message: Json, *, droppable: bool = False) -> None:
        with self._lock:
            if droppable and self._unsent > _BACKLOG:
                return
            data = protocol.encode(message)
            if not self._unsent:  # usually it all fits, and no other thread has to wake
                with suppress(OSError):
                    data = data[self.connection.send(data, socket.MSG_DONTWAIT) :]
            if data:
                self._unsent += 1
                self._outbox.put(data)

    def finish(self, wait_s: float) -> None:
        self._outbox.put(None)
        self._writer.join(wait_s)
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def _write(self) -> None:
        with suppress(OSError):
            while data := self._outbox.get():
                self.connection.sendall(data)
                with self._lock:
                    self._unsent -= 1


class Job:
    def __init__(self, call: Call, toolbox: Toolbox) -> None:
        self.call, self.toolbox = call, toolbox
        self.claim = claim_of(call)
        self.cancelled = threading.Event()
        self.finished = threading.Event()
        self.tail: deque[str] = deque(maxlen=_TAIL_PIECES)
        self.result: ToolFinished | None = None


@contextmanager
def _refusing_faults(peer: Peer) -> Iterator[None]:
    try:
        yield
    except RxError as error:
        peer.send(protocol.refusal(str(error)))
    except Exception as error:
        peer.send(protocol.refusal(f"The worker could not follow a message: {error!r:.300}."))


class Worker:
    def __init__(self, spool: Spool, workshop: Workshop) -> None:
        self._spool, self._workshop = spool, workshop
        self._id = spool.identify()
        spool.pin()
        self._workspace = Path()
        self._toolbox = workshop.make_toolbox(self._workspace, spool.scratch, {})
        self._peers: set[Peer] = set()
        self._runner: Peer | None = None
        self._job: Job | None = None
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._changed, self._one_request = threading.Condition(), threading.Lock()
        self._one_listing = threading.Lock()
        self._ending = self._forget = False
        self._closer: Peer | None = None
        self._stay_until = 0.0

    def serve(self, first: socket.socket) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._end())
        self._welcome(first)
        threading.Thread(target=self._work, daemon=True).start()
        with suppress(OSError):  # without a socket, a later runner waits for the result instead
            server = sockets.listen(self._spool.folder)
            threading.Thread(target=self._accept, args=(server,), daemon=True).start()
        with self._changed:
            while not self._ending and (self._peers or self._busy() or self._stays()):
                self._changed.wait(_LOOK_AT_SPOOL_S)
                # No later runner could find this worker, so only a waiting one keeps it alive.
                if self._spool.is_lost() and not (self._peers and self._busy()):
                    self._ending = True
            told_to_end, self._ending = self._ending, True
        if not self._spool.is_lost():  # else the socket there is another worker's
            with suppress(OSError):
                sockets.hang_up(self._spool.folder)
        self._one_listing.acquire(timeout=10)  # one that is under way ends its server first
        if told_to_end:
            self._end_everything()
        if self._forget:
            import shutil

            shutil.rmtree(self._spool.folder, ignore_errors=True)
        self._spool.lock.release()
        if told_to_end and self._closer:
            self._closer.send({"type": "closed"})
        if self._runner:
            self._runner.finish(wait_s=2)

    def _busy(self) -> bool:
        return self._job is not None and self._job.result is None

    def _stays(self) -> bool:
        return time.monotonic() < self._stay_until

    def _end(self, closer: Peer | None = None, *, forget: bool = False) -> None:
        with self._changed:
            # Once it is ending, a runner gets no `closed`, and asks the next worker instead.
            if not self._ending:
                self._ending, self._closer, self._forget = True, closer, forget
                self._changed.notify()

    def _end_everything(self) -> None:
        if self._job:
            self._job.cancelled.set()
            self._job.finished.wait(10)
        self._toolbox.close()

    def _accept(self, server: socket.socket) -> None:
        while True:
            with suppress(ConnectionError):
                self._welcome(server.accept()[0])

    def _welcome(self, connection: socket.socket) -> None:
        peer = Peer(connection)
        with self._changed:
            self._peers.add(peer)
        threading.Thread(target=self._listen, args=(peer,), daemon=True).start()

    def _listen(self, peer: Peer) -> None:
        try:
            with peer.connection.makefile("rb") as lines:
                while (line := lines.readline(protocol.MAX_MESSAGE_BYTES)).endswith(b"\n"):
                    self._answer(peer, protocol.decode(line))
        except OSError:
            pass
        finally:
            peer.finish(wait_s=0.2)
            peer.connection.close()
            with self._changed:
                self._peers.discard(peer)
                self._changed.notify()

    def _answer(self, peer: Peer, message: Json) -> None:
        with _refusing_faults(peer):
            if not peer.opened:
                self._open(peer, message)
            elif peer is self._runner:
                self._obey(peer, message)

    def _open(self, peer: Peer, message: Json) -> None:
        if fault := protocol.fault_in_open(message):
            raise RxError(fault)
        with self._changed:
            # The goal's lock allows one runner, so an older connection is a dead one.
            older, self._runner, peer.opened = self._runner, peer, True
            self._workspace = Path(message["workspace"])
        if older:
            older.finish(wait_s=0)
        where = {"workspace": str(self._workspace), "host": socket.gethostname()}
        versions = {"v": protocol.VERSION, "rx": __version__, "mcp": True}
        peer.send({"type": "opened", **versions, "spool": self._id, **where})

    def _obey(self, peer: Peer, message: Json) -> None:
        match message.get("type"):
            case "run":
                self._run(peer, message)
            case "cancel" if self._job and self._job.call.id == message["call"]:
                self._job.cancelled.set()
            case "configure" if not self._spool.is_lost():
                scratch = self._spool.scratch
                self._toolbox = self._workshop.make_toolbox(
                    self._workspace, scratch, message["options"]
                )
            case "survey":  # it may take long, and pings must be answered meanwhile
                threading.Thread(target=self._survey, args=(peer, message), daemon=True).start()
            case "snapshots":
                threading.Thread(target=self._snapshots, args=(peer, message), daemon=True).start()
            case "list_tools":
                threading.Thread(target=self._list_tools, args=(peer, message), daemon=True).start()
            case "ping":
                peer.send({"type": "pong"})
            case "close":
                self._end(peer, forget=bool(message.get("forget")))

    def _survey(self, peer: Peer, message: Json) -> None:
        with _refusing_faults(peer):
            asked = message["protect"], message.get("options", {})
            survey = self._workshop.survey(self._workspace, self._spool.scratch, *asked)
            peer.send({"type": "surveyed", **survey._asdict()})

    def _snapshots(self, peer: Peer, message: Json) -> None:
        # One at a time: a runner that has lost its link repeats its request.
        with _refusing_faults(peer), self._one_request:
            try:
                reply: Json = {
                    "answer": self._workshop.snapshots(self._spool.scratch, message["request"])
                }
            except RxError as error:
                reply = {"error": str(error), "exit_code": error.exit_code}
            peer.send({"type": "snapshotted", **reply})

    def _list_tools(self, peer: Peer, message: Json) -> None:
        def is_unwanted() -> bool:
            return self._ending or peer is not self._runner or peer not in self._peers

        with _refusing_faults(peer), self._one_listing:
            asked = self._workspace, self._spool.scratch, message["options"], message["server"]
            try:
                reply: Json = {"tools": self._workshop.list_tools(*asked, is_unwanted)}
            except RxError as error:
                reply = {"error": str(error)}
            if not is_unwanted():
                peer.send({"type": "tools_listed", **reply})

    def _run(self, peer: Peer, message: Json) -> None:
        job = Job(Call(message["call"], message["name"], message["args"]), self._toolbox)
        with self._changed:
            if self._ending:
                return
            known = self._job
            if known and known.claim == job.claim:
                job = known
            if message.get("cancel"):  # before the job is queued, or it might start
                job.cancelled.set()
            if job.result:
                peer.send({"type": "result", **data_of(job.result)})
            elif job is known:
                if job.tail:
                    peer.send({"type": "output", "call": job.call.id, "text": "".join(job.tail)})
            elif self._spool.is_lost():
                self._end()
            else:
                if known:  # its runner has moved on, and nobody else could cancel it
                    known.cancelled.set()
                self._job = job
                self._jobs.put(job)

    def _work(self) -> None:
        while True:
            self._carry_out(self._jobs.get())

    def _carry_out(self, job: Job) -> None:
        def on_output(text: str) -> None:
            with self._changed:
                job.tail.append(text)
                self._tell({"type": "output", "call": job.call.id, "text": text}, droppable=True)

        try:
            result = self._spool.result_of(job.call, job.toolbox, on_output, job.cancelled.is_set)
        except Exception as error:  # a runner is waiting, and must get some answer
            result = unknown(job.call, f"the worker failed ({error!r})")
        with self._changed:
            job.result = result
            stay_s = result.details.get("stay_s")
            self._stay_until = time.monotonic() + (stay_s if isinstance(stay_s, int) else 0)
            if job is self._job:  # a later call may have the same ID
                self._tell({"type": "result", **data_of(result)})
            if not self._peers:
                self._changed.notify()
        job.finished.set()

    def _tell(self, message: Json, *, droppable: bool = False) -> None:
        if self._runner in self._peers and self._runner:
            self._runner.send(message, droppable=droppable)


def serve_spool(folder: Path, workshop: Workshop) -> None:
    """Be the spool's worker, unless it has one, or has been removed since this was started."""
    first = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    spool = Spool(folder)
    if folder.is_dir() and spool.lock.acquire():
        Worker(spool, workshop).serve(first)

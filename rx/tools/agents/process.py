"""An agent's process, which speaks lines of JSON. However much it prints, little is kept."""

import os
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import orjson

from rx.core.events import Json
from rx.tools.agents.reports import AgentFailed
from rx.tools.exec import describe_exit
from rx.tools.result import size_text

MOST_BYTES = 32_000_000  # of one message, and of all else that it prints during one call
_KEPT_BYTES = 32_000  # far more than is shown, so that no secret is cut before it is masked
_POLL_S, _LEAVE_S = 0.1, 2


def too_much() -> AgentFailed:
    return AgentFailed(f"printed over {size_text(MOST_BYTES)}, and was stopped")


class Process:
    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        pipe = subprocess.PIPE
        try:
            child = subprocess.Popen(argv, env=env, stdin=pipe, stdout=pipe, stderr=pipe)
        except OSError as error:
            raise AgentFailed(f"could not be started ({argv[0]}: {error.strerror})") from error
        assert child.stdout
        assert child.stderr
        self._child, self._output = child, child.stdout.fileno()
        self._open = [self._output, child.stderr.fileno()]
        self._unread, self._writer = bytearray(), ThreadPoolExecutor(1)
        self.remarks, self.noise = b"", 0  # the end of what was no message, and its size
        self.deadline: float | None = None  # for its start

    @property
    def is_running(self) -> bool:
        return self._child.poll() is None

    def send(self, message: Json) -> None:
        """Never waits, since the agent may be waiting to print."""
        self._writer.submit(self._write, orjson.dumps(message) + b"\n")

    def _write(self, line: bytes) -> None:
        assert self._child.stdin
        with suppress(OSError, ValueError):  # its end is noticed by whoever reads
            self._child.stdin.write(line)
            self._child.stdin.flush()

    def receive(self) -> Json:
        while True:
            searched = 0
            while (end := self._unread.find(b"\n", searched)) < 0:
                searched = len(self._unread)
                if not self._read():
                    self.remark(bytes(self._unread))
                    raise self.ended()
            line = bytes(self._unread[: end + 1])
            if line.lstrip().startswith(b"{"):
                with suppress(ValueError):
                    message: Json = orjson.loads(line)
                    del self._unread[: end + 1]
                    return message
            # All the lines before the next that may be a message, or a flood would take minutes.
            following = self._unread.find(b"{", end)
            end = self._unread.rfind(b"\n", end, following if following >= 0 else None)
            self.remark(bytes(self._unread[: end + 1]))
            del self._unread[: end + 1]

    def everything(self) -> bytes:
        while self._read():
            pass
        return bytes(self._unread)

    def _read(self) -> bool:
        """False at its end. A command that it has left running may hold the pipes open."""
        if self.deadline and time.monotonic() > self.deadline:
            raise AgentFailed("did not answer within its start_timeout")
        has_exited = not self.is_running
        ready = select.select(self._open, [], [], 0 if has_exited else _POLL_S)[0]
        for descriptor in ready:
            if not (data := os.read(descriptor, 1 << 16)):
                self._open.remove(descriptor)
            elif descriptor == self._output:
                self._unread += data
            else:
                self.remark(data)
        if len(self._unread) > MOST_BYTES:
            raise too_much()
        return bool(ready) or not has_exited

    def remark(self, data: bytes) -> None:
        self.remarks = (self.remarks + data[-_KEPT_BYTES:])[-_KEPT_BYTES:]
        self.noise += len(data)
        if self.noise > MOST_BYTES:
            raise too_much()

    def ended(self) -> AgentFailed:
        return AgentFailed(f"ended with no result ({describe_exit(self._child.wait())})")

    def close(self) -> None:
        self._child.terminate()
        try:
            self._child.wait(_LEAVE_S)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        self._writer.shutdown(wait=False)

"""A link that carries JSON lines over a socket or a pair of pipes, and never blocks."""

import os
import select
from collections.abc import Callable

from rx.core.events import Json
from rx.workers import protocol
from rx.workers.protocol import LinkLost

_CHUNK = 2**18


class StreamLink:
    def __init__(
        self,
        read_fd: int,
        write_fd: int,
        *,
        explain: Callable[[], LinkLost],
        on_close: Callable[[], None],
    ) -> None:
        self._read_fd, self._write_fd = read_fd, write_fd
        self._explain, self._on_close = explain, on_close
        self._incoming, self._outgoing = bytearray(), bytearray()
        self._searched = 0
        os.set_blocking(read_fd, False)
        os.set_blocking(write_fd, False)

    def send(self, message: Json) -> None:
        self._outgoing += protocol.encode(message)
        self._flush()

    def receive(self, timeout_s: float) -> Json | None:
        if (message := self._next_line()) is not None:
            return message
        wanted = {self._read_fd: select.POLLIN}
        if self._outgoing:
            wanted[self._write_fd] = wanted.get(self._write_fd, 0) | select.POLLOUT
        poll = select.poll()
        for fd, events in wanted.items():
            poll.register(fd, events)
        if not poll.poll(timeout_s * 1000):
            return None
        self._flush()
        try:
            data = os.read(self._read_fd, _CHUNK)
        except BlockingIOError:
            return {}
        except OSError:
            data = b""
        if not data:
            raise self._explain()
        self._incoming += data
        return self._next_line() or {}

    def close(self) -> None:
        self._on_close()

    def _flush(self) -> None:
        try:
            while self._outgoing:
                del self._outgoing[: os.write(self._write_fd, self._outgoing[:_CHUNK])]
        except BlockingIOError:
            pass
        except OSError:  # the far end has gone; what it said last is still to be read
            self._outgoing.clear()

    def _next_line(self) -> Json | None:
        end = self._incoming.find(b"\n", self._searched)
        if end < 0:
            self._searched = len(self._incoming)
            if self._searched > protocol.MAX_MESSAGE_BYTES:
                raise protocol.Refused("The worker sent a line of over 256 MB: it is no rx worker.")
            return None
        line, self._searched = self._incoming[:end], 0
        del self._incoming[: end + 1]
        return protocol.decode(line)

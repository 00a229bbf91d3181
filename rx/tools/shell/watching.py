"""Waits for a shell's output and its exit at once."""

import os
import selectors
import threading
import time

from rx.host.confinement import Child
from rx.host.masking import MaskedStream
from rx.tools.shell.capture import Capture
from rx.tools.shell.live import LiveOutput

_READ_BYTES = 1 << 16
_LARGEST_PIPE_BYTES = 1 << 20
_LONGEST_REPLY_BYTES = 64 << 20
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Watch:
    """A resident's `replies` are watched too."""

    def __init__(
        self,
        child: Child,
        reader: int,
        masking: MaskedStream,
        capture: Capture,
        live: LiveOutput,
        replies: int | None = None,
    ) -> None:
        self.reply, self._replies = bytearray(), replies
        self.exited = False
        self.pipe_open = True
        self._reader, self._capture, self._live = reader, capture, live
        self._masking, self._bytes_read = masking, 0
        self._exit = _readable_on_exit(child)
        self._selector: selectors.BaseSelector = _Selector()
        self._selector.register(reader, selectors.EVENT_READ)
        self._selector.register(self._exit, selectors.EVENT_READ)
        if replies is not None:
            self._selector.register(replies, selectors.EVENT_READ)

    @property
    def has_reply(self) -> bool:
        return self.reply.endswith(b"\n")

    def wait(self, seconds: float) -> bool:
        """Take in what happens next, or return False after `seconds`."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if key.fd == self._exit:
                self.exited = True
                self._selector.unregister(key.fd)
            elif key.fd == self._replies:
                self.reply += (data := os.read(key.fd, _READ_BYTES))
                if not data or self.has_reply or len(self.reply) > _LONGEST_REPLY_BYTES:
                    self._selector.unregister(key.fd)
            elif data := os.read(self._reader, _READ_BYTES):
                self._bytes_read += len(data)
                self._keep(self._masking.feed(data))
            else:
                self.pipe_open = False
                self._selector.unregister(key.fd)
        self._capture.save_tail()
        self._live.flush()
        return bool(ready)

    def _keep(self, data: bytes) -> None:
        if data:
            self._capture.add(data)
            self._live.add(data)

    def drain(self, seconds: float) -> None:
        """Read what the shell left in the pipe, and give a straggler such as `tee` a moment."""
        deadline = time.monotonic() + seconds
        enough = self._bytes_read + _LARGEST_PIPE_BYTES
        while self.pipe_open:
            left = deadline - time.monotonic()
            if (left <= 0 and self._bytes_read >= enough) or not self.wait(max(0, left)):
                break
        self._keep(self._masking.flush())

    def close(self) -> None:
        self._selector.close()
        os.close(self._exit)


def _readable_on_exit(child: Child) -> int:
    try:
        return int(getattr(os, "pidfd_open")(child.pid))  # noqa: B009 (only Linux has it)
    except (AttributeError, OSError):
        reader, writer = os.pipe()

    def close_on_exit() -> None:
        child.wait()
        os.close(writer)

    threading.Thread(target=close_on_exit, name="rx-exit", daemon=True).start()
    return reader

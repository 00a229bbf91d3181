"""Runs rx on a real pseudo-terminal."""

import fcntl
import os
import struct
import termios

from tests.support.command import until


class Terminal:
    def __init__(self, rx, *args, env=None):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
        self.process = rx.start(
            *args,
            env={"TERM": "xterm", "LC_ALL": "C.UTF-8", **(env or {})},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        os.set_blocking(self._master, False)
        self._seen = b""

    @property
    def text(self):
        try:
            while data := os.read(self._master, 65536):
                self._seen += data
        except OSError:
            pass
        return self._seen.decode(errors="replace")

    def expect(self, text):
        until(lambda: text in self.text)

    def type(self, text):
        os.write(self._master, text.encode())

    def close(self):
        os.close(self._master)
        return self.process.wait()

    def finish(self):
        until(lambda: self.text is not None and self.process.poll() is not None)
        return self.text, self.close()

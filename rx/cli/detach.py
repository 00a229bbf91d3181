"""`--detach`: the command returns once the goal is in the log, and a child goes on with it."""

import os
import signal
from pathlib import Path

from rx.cli.output.screen import out
from rx.cli.output.views import View
from rx.core.events import Event, RunStopped
from rx.host.paths import state_dir
from rx.stores.jsonl import to_line

NOTICES = "detached.log"


class DetachedView(View):
    """Until its first event the child shares the terminal, so a fault at the start is seen."""

    def __init__(self, parent: int, as_json: bool) -> None:
        super().__init__()
        self._parent: int | None = parent
        self._as_json = as_json

    def show(self, event: Event) -> None:
        if self._parent is not None:
            out.on_gone = lambda: None
            out.raw(to_line(event) if self._as_json else f"{event.goal}\n".encode())
            self._leave(self._parent, state_dir() / "goals" / event.goal / NOTICES)
            self._parent = None
        super().show(event)

    def conclude(self, stop: RunStopped) -> int:
        return 0

    @staticmethod
    def _leave(parent: int, notices: Path) -> None:
        null = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, 2):
            os.dup2(null, fd)
        out.is_terminal = False
        try:
            os.dup2(os.open(notices, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), 2)
        finally:
            os.write(parent, b"!")
            os.close(parent)


def detach(as_json: bool) -> DetachedView:
    """Returns in the child only. Call it before any thread, lock or database is open."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(reader)
        os.setsid()
        return DetachedView(writer, as_json)
    os.close(writer)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, frame: os.kill(child, number))
    if os.read(reader, 1):
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os._exit(code if code >= 0 else 128 - code)

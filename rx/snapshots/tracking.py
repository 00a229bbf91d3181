"""A toolbox that takes a snapshot before and after each call that may change files."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rx.core.errors import RxError
from rx.core.events import Json, ToolFinished
from rx.core.history import Call
from rx.core.ports import Toolbox
from rx.host.paths import state_dir

_ONLY_READ = ("read_file", "list_dir", "search", "calculator", "think", "http", "web_search")
_NOTE = "snapshot-before"
_POLL_S = 0.05

Locate = Callable[[Call], str | None]


class Camera:
    """One goal's scanner, which starts on the first snapshot while the model thinks."""

    def __init__(self, workspace: str, owner: str) -> None:
        self.workspace, self._owner = workspace, owner
        self.first: str | None = None
        self.failure: str | None = None  # why there are no snapshots any more
        self._ready, self._closed = threading.Event(), threading.Event()
        threading.Thread(target=self._warm_up, daemon=True).start()

    def _warm_up(self) -> None:
        from rx.snapshots.objects import Objects
        from rx.snapshots.scanning import Scanner
        from rx.snapshots.trees import Trees

        self._scanner: Scanner | None = None
        try:
            self._objects = Objects(state_dir())
            self._scanner = Scanner(Trees(self._objects), self.workspace, self._owner, watch=True)
            self.first = self._shoot((), self._closed.is_set)
        except RxError as error:
            self.failure = str(error)
        finally:
            self._ready.set()

    def take(self, also: Sequence[str], cancelled: Callable[[], bool]) -> str | None:
        while not self._ready.wait(_POLL_S):
            if cancelled():
                return None
        return None if self.failure else self._shoot(also, cancelled)

    def _shoot(self, also: Sequence[str], given_up: Callable[[], bool]) -> str | None:
        from rx.snapshots.scanning import Abandoned

        try:
            return self._scanner.take(also, given_up) if self._scanner else None
        except (Abandoned, FileNotFoundError):  # the tool itself says that its workspace is gone
            pass
        except RxError as error:
            self.failure = str(error)
        except Exception as error:  # the goal matters more than its snapshots
            self.failure = f"A snapshot of {self.workspace} failed: {error!r:.200}."
        return None

    def close(self) -> None:
        self._closed.set()
        if self._ready.wait(1) and self._scanner:
            self._scanner.close()
            self._objects.close()


_cameras: dict[tuple[str, str], Camera] = {}  # they outlive a change of options, unlike a toolbox


class Tracked:
    """`locate` gives the file that a call names, which is then covered even if it is ignored."""

    def __init__(
        self, toolbox: Toolbox, workspace: str, scratch: Path, owner: str, locate: Locate
    ) -> None:
        self._toolbox, self._note, self._locate = toolbox, scratch / _NOTE, locate
        self._key = os.path.realpath(workspace), owner
        if self._key not in _cameras:
            _cameras[self._key] = Camera(*self._key)
        self._camera = _cameras[self._key]

    def run(
        self, call: Call, on_output: Callable[[str], None], cancelled: Callable[[], bool]
    ) -> ToolFinished:
        if call.name in _ONLY_READ:
            return self._with(self._toolbox.run(call, on_output, cancelled), {})
        camera, named = self._camera, self._locate(call) or ""
        inside = camera.workspace.rstrip("/") + "/"
        also = [named.removeprefix(inside)] if named.startswith(inside) else []
        if before := camera.take(also, cancelled):
            _write_note(self._note, f"{before} {call.id}")

        def beat() -> bool:
            with suppress(OSError):
                os.utime(self._note)
            return cancelled()

        result = self._toolbox.run(call, on_output, beat)
        after = before and camera.take(also, lambda: False)
        return self._with(result, {"before": before, "after": after} if after else {})

    def _with(self, result: ToolFinished, span: Json) -> ToolFinished:
        span = {"first": self._camera.first, "error": self._camera.failure, **span}
        return replace(result, details={**result.details, "snapshots": span})

    def salvage(self, call_id: str) -> str:
        return self._toolbox.salvage(call_id)

    def fingerprint(self, globs: Sequence[str]) -> dict[str, str]:
        return self._toolbox.fingerprint(globs)

    def close(self) -> None:
        self._toolbox.close()
        if camera := _cameras.pop(self._key, None):
            camera.close()


def _write_note(note: Path, text: str) -> None:
    """For the next worker, if this one dies during the call. Its time is the last sign of life."""
    with suppress(OSError):
        fd = os.open(note, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            os.write(fd, f"{text}\n".encode())  # in place: truncating makes ext4 flush
        finally:
            os.close(fd)


def snapshot_before(scratch: Path, call_id: str) -> tuple[str, int] | None:
    """With when the call was last known to run, in nanoseconds."""
    with suppress(OSError, ValueError):
        root, call = (scratch / _NOTE).read_text().partition("\n")[0].split(" ", 1)
        return (root, (scratch / _NOTE).stat().st_mtime_ns) if call == call_id else None
    return None

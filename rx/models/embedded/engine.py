"""Runs llama.cpp's server in a child process, so that its crashes and its log stay there."""

import json
import os
import re
import secrets
import signal
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from rx.core.errors import ModelUnavailable
from rx.host.relaunch import rx_command
from rx.models.embedded.build import why_unfit
from rx.models.embedded.header import trained_window
from rx.models.embedded.machine import default_window, usable_cores, usable_memory
from rx.models.embedded.serve import Ready, Settings

MIB = 1 << 20
LOG_TAIL_BYTES = 16_384
OUT_OF_MEMORY = re.compile(r"failed to allocate|out of memory|bad_alloc|cannot allocate", re.I)
LOG_PREFIX = re.compile(r"\x1b\[[\d;]*m|^[\d.]+ [A-Z] ", re.M)


class Engine:
    """Serves one model at `url`, to whoever has `key`, from `__enter__` to `__exit__`."""

    url: str
    context_window: int

    def __init__(self, path: Path, context_window: int | None, say: Callable[[str], None]) -> None:
        self.key = secrets.token_urlsafe(32)
        self._path = Path(path).absolute()
        self._wanted_window = context_window
        self._say = say

    def __enter__(self) -> Self:
        memory = usable_memory()
        self.context_window = self._choose_window(memory)
        settings = Settings(
            path=str(self._path),
            key=self.key,
            context_window=self.context_window,
            threads=usable_cores(),
            cache_mib=min(1024, memory // 16 // MIB),
        )
        with ExitStack() as stack:
            try:
                self._log = stack.enter_context(tempfile.TemporaryFile())
                self._process = subprocess.Popen(
                    rx_command("_engine"),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=self._log,
                    bufsize=0,
                    # Ctrl-C is for rx, which may still need the model afterwards.
                    start_new_session=True,
                )
            except OSError as error:
                raise ModelUnavailable(
                    f"The embedded engine could not start: {error}. Mend that, then try again."
                ) from error
            stack.enter_context(self._process)
            stack.callback(self._process.kill)
            self.url = self._handshake(settings)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def failure(self) -> str | None:
        """Why the engine has ended and what to do about it, or None while it runs."""
        status = self._process.poll()
        if status is None:
            return None
        log = self._log_tail()
        if unfit := why_unfit(status, log):
            return unfit
        if status == -signal.SIGKILL or OUT_OF_MEMORY.search(log):
            killed = status == -signal.SIGKILL
            cause = "was killed, probably for lack of memory," if killed else "ran out of memory"
            return (
                f"The embedded engine {cause} with a window of {self.context_window:,} tokens. "
                "Free some memory, lower --context-window, or name a smaller model with -m."
            )
        lines = [line.strip() for line in log.splitlines() if line.strip()]
        for line in lines:
            if "error loading model" in line:
                return (
                    f"The embedded engine cannot load {self._path}: "
                    f"{line.partition('error loading model')[2].lstrip(': ')[:300]}. "
                    "If the file is damaged, delete it and fetch it again."
                )
        ending = signal.strsignal(-status) if status < 0 else f"exit {status}"
        last_words = f": {lines[-1][:300]}" if lines else ""
        return (
            f"The embedded engine ended ({ending}){last_words}. "
            "Try again, or name another model with -m."
        )

    def _choose_window(self, memory: int) -> int:
        window = self._wanted_window or default_window(memory)
        trained = trained_window(self._path) or window
        if self._wanted_window and trained < window:
            self._say(f"This model's window ends at {trained:,} tokens, so rx uses that.")
        return min(window, trained)

    def _handshake(self, settings: Settings) -> str:
        assert self._process.stdin
        assert self._process.stdout
        # An engine that has already died is reported below, with its cause.
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(settings).encode() + b"\n")
        line = self._process.stdout.readline()
        if not line:
            self._process.wait()
            raise ModelUnavailable(self.failure())
        ready: Ready = json.loads(line)
        if ready["gpus"]:
            self._say(f"The embedded engine runs on {', '.join(ready['gpus'])}.")
        return ready["url"]

    def _log_tail(self) -> str:
        descriptor = self._log.fileno()
        start = max(0, os.fstat(descriptor).st_size - LOG_TAIL_BYTES)
        tail = os.pread(descriptor, LOG_TAIL_BYTES, start)
        return LOG_PREFIX.sub("", tail.decode(errors="replace"))

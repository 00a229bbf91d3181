"""Copies a background job's output into a bounded log, with secrets masked.

It is a process of its own, so that a server keeps its reader when rx has gone.
"""

import os
from collections.abc import Sequence
from contextlib import suppress

from rx.host.masking import MaskedStream, Masker
from rx.tools.shell.logs import RELAYED_BYTES

_KEPT_BYTES = RELAYED_BYTES // 8
_CUT = b"[... the log was full, and its start was dropped ...]\n"


def relay(log: str, end_mark: str, secret_names: Sequence[str]) -> None:
    stream = MaskedStream(Masker.for_environment(secret_names))
    while data := os.read(0, 1 << 16):
        _append(log, stream.feed(data))
    _append(log, stream.flush())
    with suppress(OSError):
        os.close(os.open(end_mark, os.O_WRONLY | os.O_CREAT, 0o600))


def _append(log: str, data: bytes) -> None:
    # A full disk, or a log that was removed, must not block the job.
    with suppress(OSError), open(log, "r+b", buffering=0) as file:
        if file.seek(0, os.SEEK_END) + len(data) > RELAYED_BYTES:
            file.seek(-_KEPT_BYTES, os.SEEK_END)
            data = _CUT + file.read() + data
            file.truncate(file.seek(0))
        file.write(data)

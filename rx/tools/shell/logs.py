"""The folder of a goal's output logs, held to a total size."""

import os
import threading
from contextlib import suppress

TOTAL_BYTES = 256_000_000
RELAYED_BYTES = 4_096_000
_BLOCK_BYTES = 4096


class Logs:
    def __init__(self, scratch: str) -> None:
        self._folder = os.path.join(scratch, "logs")
        self._total: int | None = None
        self._lock = threading.Lock()
        os.makedirs(self._folder, mode=0o700, exist_ok=True)

    def direct(self, call_id: str) -> str:
        """What the call wrote while rx waited for it."""
        return f"{self._folder}/{call_id}.log"

    def relayed(self, call_id: str) -> str:
        """What its processes wrote afterwards, or in the background."""
        return f"{self._folder}/{call_id}.out"

    def end_mark(self, call_id: str) -> str:
        """Exists once nothing writes to the relayed log any more."""
        return f"{self._folder}/{call_id}.end"

    def script(self, call_id: str) -> str:
        return f"{self._folder}/{call_id}.sh"

    def account(self, size: int) -> None:
        """Count a new file. The folder is only listed when it may be over its limit."""
        with self._lock, suppress(OSError):
            if self._total is not None:
                self._total += max(size, _BLOCK_BYTES)
            if self._total is None or self._total > TOTAL_BYTES:
                self._total = self._prune()

    def _prune(self) -> int:
        files = []
        names = set(os.listdir(self._folder))
        for name in names:
            if name.endswith(".end"):
                continue  # empty, and a command may be waiting for it
            path = f"{self._folder}/{name}"
            growing = name.endswith(".out") and f"{name[:-4]}.end" not in names
            with suppress(FileNotFoundError):
                status = os.stat(path)
                size = RELAYED_BYTES if growing else max(status.st_size, _BLOCK_BYTES)
                files.append((growing, status.st_mtime_ns, path, size))
        total = sum(size for *_, size in files)
        if total > TOTAL_BYTES:
            for *_, path, size in sorted(files):
                if total <= TOTAL_BYTES * 3 // 4:
                    break
                with suppress(FileNotFoundError):
                    os.unlink(path)
                total -= size
        return total

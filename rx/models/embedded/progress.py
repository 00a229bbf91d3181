"""Progress on standard error: a bar on a terminal, and an occasional plain line elsewhere."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LINES = 10

Advance = Callable[[int], object]


def human_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{math.ceil(size / 1e6)} MB"


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Advance]:
    if sys.stderr.isatty():
        from tqdm import tqdm

        # Its default lock starts a helper process on some systems, which the executable cannot.
        tqdm.set_lock(threading.RLock())
        with tqdm(
            desc=label, total=total, initial=done, unit="B", unit_scale=True, leave=False
        ) as bar:
            yield bar.update
        return

    last_line = time.monotonic()

    def advance(size: int) -> None:
        nonlocal done, last_line
        done += size
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            print(
                f"{label}: {done / max(total, done, 1):.0%} of {human_size(total)}", file=sys.stderr
            )

    yield advance

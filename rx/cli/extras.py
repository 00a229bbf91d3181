"""Turns a failed import of an extra's package into advice."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rx.core.errors import UsageError


@contextmanager
def needing(extra: str, packages: tuple[str, ...], lack: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in packages:
            raise
        how = f"Install it, in rx's source folder, with: pip install '.[{extra}]'"
        if getattr(sys, "frozen", False):
            how = "This is the slim rx, which leaves it out. Install the full executable."
        raise UsageError(f"{lack} {how}") from error

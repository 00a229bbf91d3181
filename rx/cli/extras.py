"""Turns a failed import of an extra's package into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

from rx.core.errors import UsageError
from rx.host.extras import how_to_add


@contextmanager
def needing(extra: str, packages: tuple[str, ...], lack: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in packages:
            raise
        raise UsageError(f"{lack} {how_to_add(extra)}.") from error

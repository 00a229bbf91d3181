"""Reads a patch from a goal's snapshots, which hand it over some files at a time."""

import base64
from collections.abc import Iterator, Sequence

from rx.app.snapshotting import Snapshots
from rx.core.events import Json

Spans = Sequence[tuple[str, str]]


def patch_pages(snapshots: Snapshots, spans: Spans, relative: bool) -> Iterator[tuple[bytes, Json]]:
    """Each part of the patch, unmasked, with what the snapshots say about it."""
    start = 0
    while start is not None:
        page = snapshots.ask("patch", spans=spans, start=start, relative=relative)
        yield base64.b64decode(page["patch"]), page
        start = page["next"]

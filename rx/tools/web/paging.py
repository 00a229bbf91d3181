"""A long text in parts that fit a result, and the pages that are kept for their later parts."""

import hashlib
import json
import os
from contextlib import suppress

from rx.core.events import Json
from rx.tools.result import ToolError

_KEPT_PAGES = 8
_NOTE_ROOM = 100


def part_of(text: str, offset: int, room: int) -> tuple[str, str]:
    """From `offset` on, and a note that says where to go on. Together they fit `room`."""
    if offset and offset >= len(text):
        raise ToolError(f"`offset` is past the end: the page has {len(text)} characters.")
    if not offset and len(text) <= room:
        return text, ""
    part = text[offset : offset + room - _NOTE_ROOM]
    if offset + len(part) == len(text):
        return part, f"[Characters {offset} to {len(text)}: the end of the page.]"
    ends = (part.rfind(space, len(part) * 3 // 4) + 1 for space in "\n ")
    part = part[: next(filter(None, ends), None)]
    end = offset + len(part)
    return part, f"[Characters {offset} to {end} of {len(text)}. Go on with offset {end}.]"


class KeptPages:
    """Offsets hold only in one copy of a page, and a second download may differ."""

    def __init__(self, scratch: str) -> None:
        self._folder = os.path.join(scratch, "pages")

    def get(self, request: Json) -> Json | None:
        with suppress(OSError, ValueError), open(self._path(request), "rb") as file:
            page: Json = json.load(file)
            return page
        return None

    def put(self, request: Json, page: Json) -> None:
        with suppress(OSError):  # it is then downloaded again
            os.makedirs(self._folder, 0o700, exist_ok=True)
            with open(self._path(request), "w") as file:
                json.dump(page, file)
            files = sorted(os.scandir(self._folder), key=lambda entry: entry.stat().st_mtime_ns)
            for entry in files[:-_KEPT_PAGES]:
                os.unlink(entry)

    def _path(self, request: Json) -> str:
        return os.path.join(self._folder, hashlib.sha256(json.dumps(request).encode()).hexdigest())

"""The `list_dir` tool."""

import heapq
import os
import stat
from collections.abc import Iterator
from contextlib import suppress

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.files.paths import printable
from rx.tools.result import Cancelled, Result, ToolError

MOST_ENTRIES = 500


def list_dir(context: Context, args: Json) -> Result:
    given = args.get("path") or "."
    path = context.locate(given)
    if not stat.S_ISDIR(os.stat(path).st_mode):
        raise ToolError(f"{printable(given)} is a file, not a folder. Use read_file.")
    return Result(listing(context, path))


def listing(context: Context, folder: str) -> str:
    total = 0

    def entries() -> Iterator[os.DirEntry[str]]:
        nonlocal total
        with os.scandir(folder) as found:
            for total, entry in enumerate(found, 1):
                if total % 1024 == 0 and context.cancelled():
                    raise Cancelled
                yield entry

    lines, room = [], context.output_limit
    for entry in heapq.nsmallest(MOST_ENTRIES, entries(), key=lambda entry: entry.name):
        line = _describe(entry)
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    if len(lines) < total:
        lines.append(f"[The first {len(lines)} of {total} entries. To search them, exec find.]")
    return "\n".join(lines) or "(empty folder)"


def _describe(entry: os.DirEntry[str]) -> str:
    name = printable(entry.name)
    with suppress(OSError):
        if entry.is_symlink():
            return f"{name} -> {printable(os.readlink(entry.path))}"
        if entry.is_dir():
            return f"{name}/"
    return name

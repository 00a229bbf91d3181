"""The `read_file` tool."""

import math
import os
from io import BufferedReader

from rx.core.events import Json
from rx.host.images import MAX_IMAGE_BYTES, TOO_LARGE, described, image_block, image_type
from rx.host.text import SAMPLE_BYTES, looks_binary
from rx.tools.context import Context
from rx.tools.files.lines import LineReader
from rx.tools.files.paths import open_regular, printable
from rx.tools.files.seen import stamp_of
from rx.tools.list_dir import listing
from rx.tools.result import Result, ToolError, counted, size_text

DEFAULT_LINES = 2000
_COUNTED_BYTES = 64_000_000
_SIGNATURES = {
    b"\x89PNG": "a PNG image",
    b"%PDF-": "a PDF document",
    b"PK\x03\x04": "a ZIP archive or an office document",
    b"\x1f\x8b": "a gzip archive",
    b"\x7fELF": "an ELF program or library",
    b"SQLite format 3": "a SQLite database",
}


def read_file(context: Context, args: Json) -> Result:
    name, path = printable(args["path"]), context.locate(args["path"])
    if os.path.isdir(path):
        return Result(f"{name} is a folder. It holds:\n{listing(context, path)}")
    first = max(1, args.get("offset", 1))
    with open_regular(path, args["path"]) as file:
        size = os.fstat(file.fileno()).st_size
        sample = file.read(SAMPLE_BYTES)
        file.seek(0)
        if media_type := image_type(sample):
            return _image(name, file, media_type, size)
        _refuse_binary(name, sample, size)
        stamp = stamp_of(file)
        reader = LineReader(file, context.masker, context.cancelled)
        reader.skip_to(first)
        ahead = reader.peek(context.output_limit + 1)
        page = _whole_lines(ahead, args.get("limit", DEFAULT_LINES), context.output_limit)
        if size <= _COUNTED_BYTES:
            reader.skip_to(math.inf)
    if not ahead and reader.passed:
        raise ToolError(f"{name} has only {counted(reader.passed, 'line')}. Use a smaller offset.")
    context.seen.note(path, stamp)
    if first == 1 and page == ahead:
        return Result(page or "(empty file)")
    total = str(reader.passed) if size <= _COUNTED_BYTES else f"a {size_text(size)} file"
    return Result(page.removesuffix("\n") + "\n" + _footer(first, page, ahead, total))


def _image(name: str, file: BufferedReader, media_type: str, size: int) -> Result:
    if size > MAX_IMAGE_BYTES:
        raise ToolError(
            f"{name} has {size_text(size)}, and {TOO_LARGE}. Make a smaller copy with exec, "
            "and read that."
        )
    block = image_block(file.read(size), media_type)
    return Result(f"{name} is {described(block)} ({size_text(size)}).", blocks=[block])


def _refuse_binary(name: str, sample: bytes, size: int) -> None:
    if looks_binary(sample):
        kind = next((f"{k}, " for start, k in _SIGNATURES.items() if sample.startswith(start)), "")
        raise ToolError(
            f"{name} is a binary file ({kind}{size_text(size)}), not text. "
            "Use exec with a program that reads it, such as file, strings or od."
        )


def _whole_lines(text: str, lines: int, characters: int) -> str:
    """A line is cut only if it alone fills the page."""
    if len(text) > characters:
        text = text[: text.rfind("\n", 0, characters) + 1 or characters]
    *shown, rest = text.split("\n", lines)
    return text[: len(text) - len(rest)] if len(shown) == lines else text


def _footer(first: int, page: str, ahead: str, total: str) -> str:
    last = first + page.removesuffix("\n").count("\n")
    if page == ahead:
        return f"[Lines {first}-{last} of {total}: the end.]"
    if page.endswith("\n"):
        return f"[Lines {first}-{last} of {total}. Read on with offset {last + 1}.]"
    return (
        f"[Line {first} of {total}, cut after {len(page)} characters. For the rest of it, exec: "
        f"sed -n {first}p FILE | cut -c {len(page) + 1}-{2 * len(page)}]"
    )

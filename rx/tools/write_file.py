"""The `write_file` tool."""

import os
from contextlib import suppress

from rx.core.events import Json
from rx.host.text import decode_text, looks_binary
from rx.tools.context import Context
from rx.tools.files.diffing import short_diff
from rx.tools.files.document import LARGEST_BYTES, Document
from rx.tools.files.paths import open_regular, printable
from rx.tools.files.seen import stamp_of
from rx.tools.result import Result, ToolError, counted


def write_file(context: Context, args: Json) -> Result:
    given, content = args["path"], args["content"]
    name, path = printable(given), context.locate(given, write=True)
    if given.endswith("/"):
        raise ToolError(f"{name} names a folder. Add a file name; missing folders are created.")
    lines = counted(content.count("\n") + (content[-1:] not in ("", "\n")), "line")
    before = note = ""
    if not os.path.lexists(path):
        data = context.unmasked(content, "").encode()
        context.saver.create(path, data)
        verb = "Created"
    else:
        seen = context.seen.last(path)
        with open_regular(path, given) as file:
            stamp = stamp_of(file)
            old = file.read() if os.fstat(file.fileno()).st_size <= LARGEST_BYTES else None
        if seen not in (None, stamp):
            context.seen.note(path, stamp)
            raise ToolError(
                f"Not written: the user or a command changed {name} since you last saw it. "
                "Read it again and keep that change, or repeat this call to overwrite it."
            )
        is_text = old is not None and not looks_binary(old)
        before = decode_text(old) if old and is_text else ""
        content = context.unmasked(content, before)
        data = content.encode()
        # The model was shown plain Unicode with LF, so that is not its choice of format.
        if seen and is_text and old is not None:
            data, note = _in_same_format(old, content)
        if data != old:
            context.saver.replace(context.call_id, path, data)
        verb = "Replaced"
    context.seen.note_written(path, data)
    diff = short_diff(context.masker.mask(before), context.masker.mask(decode_text(data)))
    return Result(f"{verb} {name} ({lines}).{note}", details={"diff": diff})


def _in_same_format(old: bytes, content: str) -> tuple[bytes, str]:
    with suppress(UnicodeDecodeError):
        document = Document(old)
        if character := document.unencodable(content):
            # The same line endings, in a file that is plain UTF-8.
            recoded = Document(old.decode("ascii", "ignore").encode()).holding(content)
            return recoded, f" It is now UTF-8, since cp1252 has no {character!r}."
        if document.format:
            return document.holding(content), f" Kept its {document.format}."
    return content.encode(), ""

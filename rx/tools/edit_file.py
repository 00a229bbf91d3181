"""The `edit_file` tool."""

import os
from itertools import islice

from rx.core.events import Json
from rx.host.masking import Masker
from rx.host.text import decode_text, looks_binary, unix_newlines
from rx.tools.context import Context
from rx.tools.files.diffing import short_diff
from rx.tools.files.document import LARGEST_BYTES, Document, Span
from rx.tools.files.paths import open_regular, printable
from rx.tools.files.seen import stamp_of
from rx.tools.result import Result, ToolError, size_text

MOST_REPLACEMENTS = 100_000
_NAMED_MATCHES = 20
_QUOTED_CHARACTERS = 2000


def edit_file(context: Context, args: Json) -> Result:
    name, path = printable(args["path"]), context.locate(args["path"], write=True)
    old, new = unix_newlines(args["old"]), unix_newlines(args["new"])
    if not old:
        raise ToolError("`old` is empty. Give the text to replace, or use write_file.")
    if old == new:
        raise ToolError("`old` and `new` are the same, line endings aside. Nothing was changed.")
    with open_regular(path, args["path"]) as file:
        if (size := os.fstat(file.fileno()).st_size) > LARGEST_BYTES:
            raise ToolError(
                f"{name} is {size_text(size)}, and edit_file stops at {size_text(LARGEST_BYTES)}. "
                "Use exec with sed."
            )
        stamp = stamp_of(file)
        document = _parse(name, file.read())
    text = document.text
    old, new = context.masker.restore(old, text)[0], context.unmasked(new, text)
    spans = _locate(name, document, old, context.masker, every=args.get("all", False))
    if character := document.unencodable(new):
        raise ToolError(
            f"{name} is saved as cp1252 or Latin-1, which has no {character!r}. "
            "Write it another way, or first convert the file with iconv."
        )
    data = document.replaced(spans, new)
    context.saver.replace(context.call_id, path, data)
    # An edit shows the model nothing of what someone else changed elsewhere in the file.
    if context.seen.last(path) in (None, stamp):
        context.seen.note_written(path, data)
    line = document.line_at(spans[0][0])
    where = f"at line {line}" if len(spans) == 1 else f"in {len(spans)} places, from line {line}"
    diff = short_diff(context.masker.mask(text), context.masker.mask(decode_text(data)))
    return Result(f"Edited {name} {where}.", details={"diff": diff})


def _parse(name: str, data: bytes) -> Document:
    if looks_binary(data):
        raise ToolError(f"{name} is a binary file, not text. Use exec to change it.")
    try:
        return Document(data)
    except UnicodeDecodeError as error:
        raise ToolError(
            f"{name} is damaged {error.encoding} text. Repair it with iconv -c, or use write_file."
        ) from error


def _locate(name: str, document: Document, old: str, masker: Masker, *, every: bool) -> list[Span]:
    most = MOST_REPLACEMENTS if every else _NAMED_MATCHES
    spans = list(islice(document.find(old, overlapping=not every), most + 1))
    if not spans:
        hint = _hint(masker.mask(document.text), masker.mask(old))
        raise ToolError(f"`old` was not found in {name}. {hint}")
    if every and len(spans) > most:
        raise ToolError(f"`old` matches over {most} times in {name}. Use exec with sed.")
    if len(spans) > 1 and not every:
        lines = dict.fromkeys(str(document.line_at(start)) for start, _ in spans[:most])
        times = f"over {most}" if len(spans) > most else len(spans)
        raise ToolError(
            f"`old` matches {times} times in {name}, at line{'s' * (len(lines) > 1)} "
            f"{', '.join(lines)}. Add the text around the one you mean, or set `all` to true."
        )
    return spans


def _hint(text: str, old: str) -> str:
    from rx.tools.files.nearest import nearest_passage

    nearest = nearest_passage(text, old)
    if nearest is None:
        return "Nothing in it is close. Read the file, and copy the text exactly."
    line, passage = nearest
    spacing = "".join(old.split()) in "".join(passage.split())
    difference = ", differs only in spaces, tabs or line breaks" if spacing else ", differs"
    quoted = passage[:_QUOTED_CHARACTERS] + ("..." if len(passage) > _QUOTED_CHARACTERS else "")
    return f"The nearest text, at line {line}{difference}. Copy it exactly:\n{quoted}"

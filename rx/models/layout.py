"""The order of a reply's parts, where a protocol signs them and wants them back as they were.

A layout is stored in the reply's blocks. A call stands in it without its arguments, which the log
holds already.
"""

from collections.abc import Callable, Sequence

from rx.core.events import Json
from rx.models.wire import WireCall

_THOUGHT, _TEXT, _CALL = "thought", "text", "call"


def thought_part(part: Json) -> Json:
    return {"type": _THOUGHT, "part": part}


def text_part(part: Json) -> Json:
    return {"type": _TEXT, "part": part}


def call_part(fields: Json) -> Json:
    """The place of the reply's next call, and the fields that go back with it."""
    return {"type": _CALL, "part": fields}


def laid_out(
    text: str,
    calls: Sequence[WireCall],
    blocks: Sequence[Json],
    write_text: Callable[[str], Json],
    write_call: Callable[[WireCall], Json],
) -> list[Json]:
    """The reply's parts: as they came if its layout is there, else its text and then its calls."""
    layout = [block for block in blocks if block.get("type") in (_THOUGHT, _TEXT, _CALL)]
    kinds = [block["type"] for block in layout]
    if kinds.count(_CALL) != len(calls) or (text and _TEXT not in kinds):
        return [*([write_text(text)] if text else []), *map(write_call, calls)]
    written = map(write_call, calls)
    return [(next(written) if b["type"] == _CALL else {}) | b["part"] for b in layout]

"""How many tokens a text takes, without the model's tokenizer."""

import json
import string
from collections.abc import Sequence

from rx.core.events import Json, RunConfigured
from rx.core.history import Message

CUT = "\n[... cut to fit the window ...]\n"
_MESSAGE_FRAME, _CALL_FRAME = 8, 20  # what a chat template puts around each
_ENVELOPE_EXAMPLES = 280
_BYTES_A_TOKEN = 3.8  # the most that any text is trusted to pack
_PIXELS_A_TOKEN, _USUAL_IMAGE, _LARGEST_IMAGE = 750, 1600, 2500  # servers scale large ones down

_KINDS = {"a": string.ascii_lowercase, "A": string.ascii_uppercase, "0": string.digits, " ": " "}
_KIND_OF_BYTE = bytes(
    ord(next((k for k, members in _KINDS.items() if chr(b) in members), "." if b < 128 else "^"))
    for b in range(256)
)
_WEIGHTS = (
    *((b"a", 0.2), (b"A", 0.4), (b"0", 0.9), (b".", 0.7), (b" ", 0.15), (b"^", 0.55)),
    # A token seldom spans a change of kind, which is what makes hashes and base64 so dense.
    *((b"aA", 0.9), (b"a0", 0.7), (b"0a", 0.7), (b"A0", 0.7), (b"0A", 0.7)),
)
as_json = json.JSONEncoder(ensure_ascii=False).encode


def of_text(text: str) -> int:
    kinds = text.encode(errors="replace").translate(_KIND_OF_BYTE)
    weighed = sum([kinds.count(kind) * weight for kind, weight in _WEIGHTS])
    return int(max(weighed, len(kinds) / _BYTES_A_TOKEN) + 0.99)


def of_message(message: Message) -> int:
    total = _MESSAGE_FRAME + of_text(message.text) + sum(map(_of_block, message.blocks))
    if message.role == "assistant":
        total += sum(_CALL_FRAME + of_text(c.name + as_json(c.args)) for c in message.calls)
    return total


def _of_block(block: Json) -> int:
    if block.get("type") != "image":
        return len(as_json(block)) // 5  # reasoning, often encrypted and so longer than it counts
    pixels = (block.get("width") or 0) * (block.get("height") or 0)
    return min(100 + pixels // _PIXELS_A_TOKEN, _LARGEST_IMAGE) if pixels else _USUAL_IMAGE


def of_instructions(settings: RunConfigured) -> int:
    return _MESSAGE_FRAME + of_text(settings.system)


def of_tools(settings: RunConfigured) -> int:
    if not settings.tools:
        return 0
    if settings.model.get("tool_mode") != "envelope":
        return of_text(as_json(settings.tools))
    lines = (
        " ".join([tool["name"], *tool["parameters"].get("properties", ()), tool["description"]])
        for tool in settings.tools
    )
    return _ENVELOPE_EXAMPLES + of_text("\n".join(lines))


def clip(text: str, most: int, gap: str = CUT) -> str:
    """The text, or as much of its two ends as `most` tokens hold."""
    shown, size, end = text, of_text(text), len(text) // 2
    while size > most and end:
        end = max(0, min(end - 1, int(end * 0.97 * most / size)))
        shown = text[:end] + gap + text[len(text) - end :]
        size = of_text(shown)
    return shown if len(shown) < len(text) else text


def fair_share(sizes: Sequence[int], total: int) -> int:
    """The most that each may keep for all to fit in `total`. What small ones leave is shared."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := total // (len(sizes) - done)):
            return max(share, 0)
        total -= size
    return max(sizes, default=0)

"""A reply while it streams. Every wire fills one, and the limits on a reply hold here."""

import time
from collections.abc import Hashable
from typing import cast

from rx.core.events import Json, ProposedCall, Usage
from rx.core.ports import DeltaKind, OnDelta
from rx.models.failures import Failure
from rx.models.values import as_count, as_object, encode, scrub

MAX_REPLY_CHARS = 16 << 20
MAX_KEPT_BYTES = 32 << 20
MAX_CALLS = 256
_LOOP_PIECES = 256


class Rambling(Exception):
    """The model repeats itself, and would go on until the token limit."""


class Draft:
    def __init__(self, on_delta: OnDelta, *, envelope: bool) -> None:
        self.calls: list[ProposedCall] = []
        self.blocks: list[Json] = []
        self.usage = Usage(input_tokens=None, output_tokens=None)
        self.cut_off = False
        self.reasoning_field = ""
        self.first_token_at: float | None = None
        self.text_shown_as: DeltaKind | None = None if envelope else "text"
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._on_delta, self._envelope, self._size = on_delta, envelope, 0
        self._kept_bytes = 0

    @property
    def text(self) -> str:
        return scrub("".join(self._text))

    @property
    def reasoning(self) -> str:
        return scrub("".join(self._reasoning))

    def add_text(self, piece: str) -> None:
        if not piece:
            return
        self._text.append(piece)
        if self.text_shown_as is None and piece.strip():
            self.text_shown_as = "call" if piece.lstrip()[0] in "{[`<" else "text"
        self.show(self.text_shown_as or "call", piece)
        if self._envelope and len(self._text) % 32 == 0 and _is_a_loop(self._text):
            raise Rambling

    def add_reasoning(self, piece: str, field: str = "") -> None:
        """`field` is where it came, on a wire that takes reasoning back as plain text."""
        if piece:
            self.reasoning_field = field
            self._reasoning.append(piece)
            self.show("reasoning", piece)

    def add_call(self, call: ProposedCall) -> None:
        self.calls.append(call)
        refuse_too_many(len(self.calls))

    def set_usage(self, read: object, written: object, **shares: object) -> None:
        """`read` is the whole prompt and `written` the whole reply; `shares` are parts of them."""
        known = {name: count for name, count in shares.items() if as_count(count)}
        totals = {"input_tokens": as_count(read), "output_tokens": as_count(written)}
        self.usage = cast(Usage, totals | known)

    def set_detailed_usage(self, counts: Json, read: str, written: str) -> None:
        """OpenAI's form, whose two protocols differ only in what they call the two sides."""
        prompt, reply = (as_object(counts.get(f"{s}_tokens_details")) for s in (read, written))
        self.set_usage(
            counts.get(f"{read}_tokens"),
            counts.get(f"{written}_tokens"),
            cached_tokens=prompt.get("cached_tokens"),
            cache_write_tokens=prompt.get("cache_write_tokens"),
            reasoning_tokens=reply.get("reasoning_tokens"),
        )

    def show(self, kind: DeltaKind, piece: str) -> None:
        self.count(len(piece))
        self.first_token_at = self.first_token_at or time.monotonic()
        self._on_delta(kind, scrub(piece))

    def show_arguments(self, call: Hashable, wire_id: str, name: str, piece: str) -> None:
        """`call` tells the reply's calls apart, for a draft that passes them on as they come."""
        self.show("call", piece)

    def count(self, chars: int) -> None:
        self._size += chars
        if self._size > MAX_REPLY_CHARS:
            raise Failure("too_large", f"the reply passed {MAX_REPLY_CHARS:,} characters")

    def keep(self, part: Json) -> Json:
        """Counts a part that is held as it came, with whatever was never streamed."""
        try:
            self._kept_bytes += len(encode(part))
        except RecursionError:
            raise Failure("too_large", "a part of the reply is nested too deeply") from None
        if self._kept_bytes > MAX_KEPT_BYTES:
            raise Failure("too_large", f"the reply's parts passed {MAX_KEPT_BYTES >> 20} MiB")
        return part


def refuse_too_many(calls: int) -> None:
    if calls > MAX_CALLS:
        raise Failure("too_large", f"the reply holds more than {MAX_CALLS} calls")


def _is_a_loop(pieces: list[str]) -> bool:
    tail = pieces[-_LOOP_PIECES:]
    periods = range(1, _LOOP_PIECES // 4 + 1)
    return len(tail) == _LOOP_PIECES and any(tail[n:] == tail[:-n] for n in periods)

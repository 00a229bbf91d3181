"""Signed reasoning, which a model needs back with its calls and no client returns."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

from rx.core.events import Json
from rx.models.relay.completion import text_of
from rx.models.values import encode, parse

_MOST_BYTES = 16 << 20


class Thoughts:
    """One model's, in memory alone. Those that were asked for last stay longest."""

    def __init__(self) -> None:
        self._kept: OrderedDict[bytes, bytes] = OrderedDict()
        self._size, self._lock = 0, threading.Lock()

    def keep(self, reply: Json, blocks: Sequence[Json]) -> None:
        key, encoded = _key(reply), encode(blocks)
        with self._lock:
            self._size += len(encoded) - len(self._kept.pop(key, b""))
            self._kept[key] = encoded
            while self._size > _MOST_BYTES:
                self._size -= len(self._kept.popitem(last=False)[1])

    def recall(self, reply: Json) -> Sequence[Json]:
        if not (self._kept and reply.get("tool_calls")):
            return ()
        with self._lock:
            if encoded := self._kept.get(key := _key(reply)):
                self._kept.move_to_end(key)
        return parse(encoded) if encoded else ()


def _key(reply: Json) -> bytes:
    """A reply that the client has edited is no longer the one that was signed."""
    calls = [(call["id"], call["function"]["name"]) for call in reply["tool_calls"]]
    return hashlib.sha256(encode([text_of(reply).strip(), calls])).digest()

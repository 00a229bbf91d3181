"""Replaces secrets with masks such as `[secret:DB_PASSWORD]`, and puts them back into files."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from rx.host import secrets

_MASK = r"\[secret:([^\]\s:]+)(:[0-9a-f]{6})?\]"


class Masker:
    def __init__(self, values: Mapping[bytes, str]) -> None:
        shared = Counter(values.values())
        self._masks = {
            value: _mask(name, value if shared[name] > 1 else None)
            for value, name in values.items()
        }

    @classmethod
    def for_environment(cls, also: Iterable[str] = ()) -> "Masker":
        """`also` names variables that are secret whatever they look like."""
        return cls(secrets.secret_values(os.environ, also))

    def _find(self, data: bytes) -> Iterator[tuple[int, int, str]]:
        """Where secrets stand, in order. Those that overlap become one."""
        found = [(a, b, _mask(kind, data[a:b])) for a, b, kind in secrets.find_tokens(data)]
        for value, mask in self._masks.items():
            start = data.find(value)
            while start >= 0:
                found.insert(0, (start, start + len(value), mask))
                start = data.find(value, start + len(value))
        merged: list[tuple[int, int, str]] = []
        for start, end, mask in sorted(found, key=lambda span: (span[0], -span[1])):
            if not merged or start >= merged[-1][1]:
                merged.append((start, end, mask))
            elif end > merged[-1][1]:
                first = merged[-1][0]
                merged[-1] = (first, end, _mask("api-key", data[first:end]))
        return iter(merged)

    def mask_bytes(self, data: bytes) -> bytes:
        parts, position = [], 0
        for start, end, mask in self._find(data):
            parts += [data[position:start], os.fsencode(mask)]
            position = end
        return b"".join([*parts, data[position:]]) if parts else data

    def mask_values(self, data: bytes) -> bytes:
        """Only the environment's own secrets: what merely looks like a key may be a test's."""
        for value in sorted(self._masks, key=len, reverse=True):
            data = data.replace(value, os.fsencode(self._masks[value]))
        return data

    def mask(self, text: str) -> str:
        data = text.encode("utf-8", "surrogatepass")
        masked = self.mask_bytes(data)
        return text if masked is data else masked.decode("utf-8", "replace")

    def masks_in(self, text: str) -> list[str]:
        """Those that may stand for a real secret, rather than be text about masks."""
        if "[secret:" not in text:
            return []
        ours, found = self._masks.values(), re.finditer(_MASK, text)
        return [m[0] for m in found if m[0] in ours or (m[2] and m[1] in secrets.KINDS)]

    def restore(self, text: str, source: str) -> tuple[str, list[str]]:
        """Put back the secrets that `source` holds. Also returns the masks that are left."""
        masks = [mask for mask in self.masks_in(text) if mask not in source]
        if not masks:
            return text, []
        data = source.encode("utf-8", "replace")
        known = {mask: data[a:b].decode(errors="replace") for a, b, mask in self._find(data)}
        restored = re.sub(_MASK, lambda found: known.get(found[0], found[0]), text)
        return restored, [mask for mask in masks if mask not in known]

    def undecided(self, data: bytes) -> int:
        """From where on the data may yet turn out to be part of a secret."""
        start = len(data)
        window = max(0, start - secrets.LONGEST_TOKEN)
        key = data.rfind(secrets.PEM_START, window)
        if key >= 0 and secrets.PEM_END not in data[key:]:
            title, is_whole, _ = data[key + len(secrets.PEM_START) :].partition(b"-----")
            if b"PRIVATE KEY" in title or not (is_whole or b"\n" in title):
                start = key
        line = max(data.rfind(b"\n", window) + 1, window)
        if line == len(data):
            return start
        word = max(len(data[line:].rstrip(secrets.TOKEN_CHARACTERS)) + line, window)
        for begin in secrets.SHAPES:
            if (at := data.find(begin, word)) >= 0:
                start = min(start, at)
        for whole in (*self._masks, *secrets.SHAPES, secrets.PEM_START):
            at = data.find(whole[:1], max(line, len(data) - len(whole) + 1))
            while 0 <= at < start and not whole.startswith(data[at:]):
                at = data.find(whole[:1], at + 1)
            start = min(start, at) if at >= 0 else start
        if start == len(data):
            return start
        # What stands just before a token decides whether it is one, so it waits with it.
        start = max(line if start > line else 0, start - 3) if start != line else start
        return min([start, *(a for a, b, _ in self._find(data) if a < start < b)])


class MaskedStream:
    """Masks data that comes in pieces, holding back only what may be the start of a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker, self._held = masker, b""

    def feed(self, data: bytes) -> bytes:
        data = self._held + data
        cut = self._masker.undecided(data)
        self._held = data[cut:]
        return self._masker.mask_bytes(data[:cut])

    def flush(self) -> bytes:
        held, self._held = self._held, b""
        return held and self._masker.mask_bytes(held)


def _mask(name: str, value: bytes | None) -> str:
    """A short hash tells two secrets of one name apart, and is far too short to reveal either."""
    return f"[secret:{name}{f':{hashlib.sha256(value).hexdigest()[:6]}' if value else ''}]"

"""How large a request may be: by the model's window, and by what its server has refused."""

import re
from typing import NamedTuple

from rx.advisers.context.gauge import Reading, model_key
from rx.core.events import Json

CEILING = 128_000  # stands in for an unknown window, so that an endless run stays flat
_SMALLEST_WINDOW = 256
_LEAST_REPLY, _MOST_REPLY = 2048, 32_768
_AFTER_A_REFUSAL = 0.75
_CAUTIOUS_STEPS = 25
_LEAST_FIRST_CAP = 16_384

_NUMBER = r"(\d{1,3}(?:,\d{3}){1,2}|\d{1,9})\b"
_WINDOW = (
    rf"\d(?: tokens)? > {_NUMBER}",
    rf"(?:context (?:length|size|window)|(?:model|allowed) length|tokens allowed|n_ctx)"
    rf"(?: is| of| only|[ (:=\"'])*{_NUMBER}",
)
_PROMPT = rf"\b{_NUMBER} (?:input )?tokens|token count \({_NUMBER}"


class Overflow(NamedTuple):
    """The figures in a server's refusal, where it gives them."""

    window: int | None
    prompt: int | None

    @classmethod
    def of(cls, error: str) -> "Overflow":
        text = error.lower()
        stated = next(filter(None, (re.search(pattern, text) for pattern in _WINDOW)), None)
        if not stated or (window := _count(stated[1])) < _SMALLEST_WINDOW:
            return cls(None, None)
        if re.search(r"completion\b|output|max_(new_)?tokens", text):
            return cls(window, None)  # its total includes the room for the reply
        prompt = max((_count("".join(found)) for found in re.findall(_PROMPT, text)), default=0)
        return cls(window, prompt if prompt > window else None)


def _count(digits: str) -> int:
    return int(digits.replace(",", ""))


def request_limit(window: int | None, reading: Reading) -> int:
    """The window, less the room for a reply."""
    _, _, fixed, carried = reading.estimate
    if window is None:
        # Only a server may say that what the user gave is too long, so that comes on top.
        return request_limit(CEILING + round(2 * (fixed + carried) * reading.scale), reading)
    reply = min(max(window // 4, _LEAST_REPLY), _MOST_REPLY, window // 3)
    return window - min(reply, max(window - round(fixed * reading.scale), 0) // 2)


class Window:
    """What is known of one model's window."""

    def __init__(self) -> None:
        self._stated: int | None = None
        self._cap: int | None = None
        self._refusals = self._cautious_for = 0

    def size(self, spec: Json) -> int | None:
        return min(filter(None, (spec.get("context_window"), self._stated)), default=None)

    def limit(self, spec: Json, reading: Reading) -> int:
        limit = request_limit(self.size(spec), reading)
        return limit if self._cap is None else min(limit, self._cap)

    def refused(self, spec: Json, reading: Reading, stated: int | None) -> tuple[int, str]:
        """The limit for making the request again, and words for a cap that this has set."""
        self._stated = stated or self._stated
        if reading.size > (limit := self.limit(spec, reading)):
            return limit, ""
        smaller = int(reading.size * _AFTER_A_REFUSAL)
        # One refusal of a small request may be a server's accident, so only a second is believed.
        floor = min(limit // 2, _LEAST_FIRST_CAP) if self._cap is None else 0
        self._cap = max(smaller, floor)
        self._refusals += 1
        self._cautious_for = _CAUTIOUS_STEPS * 2**self._refusals
        return smaller, (
            f"The server refused a request of about {reading.size:,} tokens as too long. "
            f"rx shortens it, and the next {self._cautious_for:,} stay below {self._cap:,}."
        )

    def accepted(self) -> None:
        # An odd result must not cost the window for good, so the cap is lifted in time.
        self._cautious_for -= 1
        if self._cautious_for <= 0:
            self._cap = None


class Windows(dict[tuple[object, ...], Window]):
    def of(self, spec: Json) -> Window:
        return self.get(key := model_key(spec)) or self.setdefault(key, Window())

"""Changes that keep an input well-formed, so that it gets past the JSON or TOML parser."""

import copy
import json
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any, NamedTuple

_NUMBERS = [0, 1, -1, 2, 17, 256, 2**31, 2**53, 2**63, 2**64, -(2**63) - 1, 10**400, 0.5, 1e308]
_ODD_VALUES = [None, True, False, [], {}, "", " ", "\0", "\ud800", "\u2028", "\x1b[2J", "é🙂"]
_ODD_VALUES += [float("nan"), float("inf"), [{}], {"": ""}]
_DEPTHS = (1, 1, 1, 31, 49, 63, 65, 250, 260)
_JSON_LINE = re.compile(rb"(?m)^(?:data: ?)?([{\[].*)$")


class Mutator(NamedTuple):
    """`words` and `keys` come from the parser's source. `scramble` is the engine's mutation."""

    rng: Random
    words: Sequence[str]
    keys: Sequence[str]
    scramble: Callable[[bytes], bytes]

    def text(self, data: bytes) -> bytes:
        rng = self.rng
        start = rng.randint(0, len(data))
        end = min(len(data), start + rng.choice([0, 1, 2, 5, 20]))
        match rng.randrange(12):
            case 0:  # many of one piece, where time may grow faster than size
                middle = data[start:end] * rng.choice([2, 40, 300, 4000])
            case 1 | 2 | 3:
                middle = rng.choice(self.words).encode(errors="replace")
            case _:
                return self.scramble(data)
        return data[:start] + middle + data[end:]

    def lines(self, data: bytes) -> bytes:
        lines = data.splitlines(keepends=True)
        for _ in range(self.rng.randint(1, 2) if len(lines) > 2 else 0):
            at, count = self.rng.randrange(len(lines) or 1), self.rng.choice([1, 1, 2, 3])
            moved = lines[at : at + count]
            if self.rng.random() < 0.6:
                del lines[at : at + count]
            to = self.rng.randint(0, len(lines))
            lines[to:to] = moved * self.rng.randrange(3)
        return b"".join(lines)

    def prose(self, data: bytes) -> bytes:
        return self.lines(data) if self.rng.random() < 0.2 else self.text(data)

    def json_lines(self, data: bytes) -> bytes:
        """One value in one line of JSON, which may be a server-sent event's data."""
        found = list(_JSON_LINE.finditer(data))
        if not found or self.rng.random() < 0.2:
            return self.prose(data)
        line = self.rng.choice(found)
        try:
            changed = json.dumps(self.value(json.loads(line[1]))).encode()
        except (ValueError, RecursionError):
            return self.text(data)
        return data[: line.start(1)] + changed + data[line.end(1) :]

    def toml(self, data: bytes) -> bytes:
        if self.rng.random() < 0.15:
            return self.prose(data)
        try:
            table = self.value(tomllib.loads(data.decode()))
            return "\n".join(_toml_pairs(table)).encode(errors="replace")
        except (ValueError, RecursionError):
            return self.text(data)

    def value(self, whole: Any) -> Any:
        rng, places = self.rng, list(_places(whole))
        if not places:
            return {rng.choice(self.words): self._fresh()}
        holder, key = rng.choice(places)
        other_holder, other_key = rng.choice(places)
        other = copy.deepcopy(other_holder[other_key])
        match rng.randrange(11):
            case 0:
                del holder[key]
            case 1 | 2 | 3 if isinstance(holder, dict):
                names = [str(other_key), rng.choice(self.words), *self.keys]
                for name in rng.choices(names, k=rng.choice([1, 4, 16])):
                    holder.setdefault(name, rng.choice([other, self._fresh()]))
            case 1 | 2 | 3:
                holder[key:key] = [holder[key]] * rng.choice([1, 1, 3, 300])
            case 7:
                holder[key] = rng.choice([other, other_key])
            case 4:
                name = rng.choice([None, str(other_key)])
                for _ in range(rng.choice(_DEPTHS)):
                    holder[key] = {name: holder[key]} if name else [holder[key]]
            case 5 | 6 if isinstance(holder[key], str):
                inner = self.json_lines(holder[key].encode(errors="replace"))
                holder[key] = inner.decode(errors="replace")
            case _:
                holder[key] = self._fresh()
        return whole

    def _fresh(self) -> Any:
        return copy.copy(self.rng.choice(self.rng.choice([_ODD_VALUES, _NUMBERS, self.words])))


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    holders = [value] if isinstance(value, dict | list) else []
    for holder in holders:
        for key in list(holder) if isinstance(holder, dict) else range(len(holder))[:8]:
            yield holder, key
            holders += [holder[key]] if isinstance(holder[key], dict | list) else []


def _toml_pairs(table: dict[str, Any]) -> Iterator[str]:
    return (f"{_toml(key)} = {_toml(value)}" for key, value in table.items())


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(_toml_pairs(value))}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    return "2020-01-02" if value is None else str(value)  # TOML has no null, and JSON no date

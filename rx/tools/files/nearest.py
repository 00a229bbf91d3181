"""Finds the passage that a model most likely meant when its text matches nothing."""

import heapq
from difflib import SequenceMatcher

_SEARCHED_LINES = 200_000
_PROBES = 16
_CANDIDATES = 10
_COMPARED_CHARACTERS = 600


def nearest_passage(text: str, wanted: str) -> tuple[int, str] | None:
    """Its first line's number, and its whole lines."""
    lines = text.split("\n", _SEARCHED_LINES)[:_SEARCHED_LINES]
    wanted_lines = wanted.strip("\n").split("\n")
    above, anchor = max(enumerate(wanted_lines), key=lambda pair: len(pair[1].strip()))
    anchor = anchor.strip()
    # Cheap probes pick a few places; only those get the quadratic comparison.
    probes = [
        anchor[i : i + 3] for i in range(0, max(1, len(anchor) - 2), len(anchor) // _PROBES + 1)
    ]
    others = [line.strip() for line in wanted_lines[:8]]
    scores = [sum(map(line.__contains__, probes)) for line in lines]
    best = max(scores)

    def promise(index: int) -> int:
        around = lines[max(0, index - above) : max(0, index - above) + len(others)]
        return scores[index] + sum(a.strip() == b for a, b in zip(around, others, strict=False))

    def passage(index: int) -> tuple[int, str]:
        first = max(0, index - above)
        return first + 1, "\n".join(lines[first : first + len(wanted_lines)])

    def likeness(found: tuple[int, str]) -> float:
        return SequenceMatcher(None, _gist(found[1]), _gist(wanted), autojunk=False).ratio()

    likely = (index for index, score in enumerate(scores) if 2 * score >= best)
    found = max(map(passage, heapq.nlargest(_CANDIDATES, likely, key=promise)), key=likeness)
    return found if likeness(found) >= 0.5 or (best and best == len(probes)) else None


def _gist(text: str) -> str:
    return " ".join(text[: 4 * _COMPARED_CHARACTERS].split())[:_COMPARED_CHARACTERS]

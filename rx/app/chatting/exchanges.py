"""A chat's entries as the turns of a conversation."""

from collections.abc import Iterable
from typing import NamedTuple

from rx.app.chatting.log import COMMANDED, ORDERED, REPLIED, SAID, Entry

_DEEDS = {
    "start": "rx started goal {}",
    "look": "rx started goal {} to read the files",
    "steer": "rx passed this to goal {}",
    "stop": "rx stopped goal {}",
}


class Exchange(NamedTuple):
    said: str  # by the person
    reply: str = ""  # by the model, which may have read goals' logs
    deed: str = ""  # in rx's own words


def exchanges_of(entries: Iterable[Entry]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    is_open = False
    for _, kind, data in entries:
        if kind == SAID:
            exchanges.append(Exchange(data["text"]))
        elif kind == REPLIED and is_open:
            exchanges[-1] = exchanges[-1]._replace(reply=data["text"])
        elif kind == ORDERED and data["action"] in _DEEDS:
            is_routed = is_open and data["text"] in ("", exchanges[-1].said)
            said = exchanges.pop().said if is_routed else data["text"] or "Stop it."
            exchanges.append(Exchange(said, deed=_DEEDS[data["action"]].format(data["goal"])))
        if kind in (SAID, REPLIED, ORDERED, COMMANDED):
            is_open = kind == SAID
    return exchanges


def own_goals(entries: Iterable[Entry]) -> dict[str, str]:
    """Those that the chat has given an order, the latest last, each with the first order's text."""
    goals: dict[str, str] = {}
    for entry in entries:
        if entry.type == ORDERED:
            goal = entry.data["goal"]
            goals[goal] = goals.pop(goal, "") or entry.data["text"]
    return goals

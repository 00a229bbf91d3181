"""The order in which a request tries its models: routing's rules, and who has failed lately."""

import time
from collections.abc import Sequence

from rx.advisers.routing.health import REST_S
from rx.advisers.routing.needs import Need, kinds_of
from rx.advisers.routing.rules import Candidate, by_rules
from rx.app.relaying.stable import Stable
from rx.app.routing.chain import Chain, Link
from rx.models.relay.completion import Completion, text_of
from rx.models.values import encode

_CHARACTERS_A_TOKEN = 4


class Chooser:
    def __init__(self, stable: Stable) -> None:
        self._stable = stable
        self._resting: dict[object, float] = {}  # until when, by a model's identity

    def failed(self, link: Link, wait_s: float | None) -> None:
        self._resting[link.identity] = time.monotonic() + (wait_s or REST_S)

    def answered(self, link: Link) -> None:
        if self._resting:
            self._resting.pop(link.identity, None)

    def best(self, links: Sequence[Link], chain: Chain, asked: Completion) -> Link:
        """Of `links`, which have not been tried yet. One that rests comes last, but it comes."""
        if not links[1:]:
            return links[0]
        now = time.monotonic()
        fit = [link for link in links if self._resting.get(link.identity, 0) <= now]
        listed = [self._candidate(n, link) for n, link in enumerate(fit) if not link.is_fallback]
        if chain.by != "order" and (pick := by_rules(_need(asked), listed)):
            return fit[pick.number]
        return fit[0] if fit else min(links, key=lambda link: self._resting.get(link.identity, 0))

    def _candidate(self, number: int, link: Link) -> Candidate:
        window, tools, vision = link.window, link.tools, link.vision
        if opened := self._stable.get(link):
            window = opened.spec.context_window
            tools = False if opened.spec.tool_mode == "envelope" else tools
            vision = opened.spec.can_see and vision
        return Candidate(number, link.label, link.good_for, window, tools, vision)


def _need(asked: Completion) -> Need:
    said = (kinds_of(text_of(m)) for m in reversed(asked.messages) if m["role"] == "user")
    size = len(encode([asked.tools, [m.get("tool_calls") for m in asked.messages]]))
    size += sum(len(text_of(message)) for message in asked.messages)
    kinds, has_tools = next(filter(None, said), ()), bool(asked.callable_tools)
    return Need(kinds, size // _CHARACTERS_A_TOKEN, asked.has_images, has_tools)

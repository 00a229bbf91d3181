"""The provider-neutral request that follows from a state."""

from typing import NamedTuple

from rx.core.errors import ImpossibleEvent
from rx.core.events import Json, ToolSpec
from rx.core.history import History, Message, digest_of
from rx.core.state import State


class Request(NamedTuple):
    """Until a compaction, each request's messages start with the same objects as the last's."""

    model: Json
    system: str
    tools: list[ToolSpec]
    messages: tuple[Message, ...]


class Requests:
    """Builds one request after another, walking only the messages that are new."""

    def __init__(self) -> None:
        self._history, self._messages = History(), tuple[Message, ...]()

    def of(self, state: State) -> Request:
        if (settings := state.settings) is None:
            raise ImpossibleEvent("the run has no settings")
        new, link = [], state.history
        while link is not self._history and link.before and link.last:
            new.append(link.last)
            link = link.before
        kept = self._messages if link is self._history else ()
        self._history, self._messages = state.history, kept + tuple(reversed(new))
        return Request(settings.model, settings.system, settings.tools, self._messages)


def request_of(state: State) -> Request:
    return Requests().of(state)


def request_digest(state: State) -> str:
    return digest_of(state.settings_digest, state.history.digest)

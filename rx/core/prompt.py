"""The provider-neutral request that follows from a state."""

from typing import NamedTuple

from rx.core.errors import ImpossibleEvent
from rx.core.events import Json, ToolSpec
from rx.core.history import Message, digest_of
from rx.core.state import State


class Request(NamedTuple):
    """Until a compaction, each request's messages start with the same objects as the last's."""

    model: Json
    system: str
    tools: list[ToolSpec]
    messages: tuple[Message, ...]


def request_of(state: State) -> Request:
    if state.settings is None:
        raise ImpossibleEvent("the run has no settings")
    settings = state.settings
    return Request(settings.model, settings.system, settings.tools, state.history.messages())


def request_digest(state: State) -> str:
    return digest_of(state.settings_digest, state.history.digest)

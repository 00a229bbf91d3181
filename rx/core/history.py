"""The conversation: an immutable chain that grows, and hashes, in constant time."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from rx.core.errors import ImpossibleEvent
from rx.core.events import ContextCompacted, Json, Status

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def digest_of(*parts: object) -> str:
    return hashlib.sha256(_canonical(parts).encode()).hexdigest()[:32]


class Call(NamedTuple):
    """`id` is rx's own, unique in the goal. `wire_id` is the provider's, and may be anything."""

    id: str
    name: str
    args: Json
    wire_id: str = ""
    fault: str = ""


class Message(NamedTuple):
    """A provider-neutral message. Digests cover every field, in this order."""

    role: Literal["user", "assistant", "tool"]
    text: str
    source: str = ""  # who wrote a user message; which provider wrote a reply
    calls: Sequence[Call] = ()  # a reply's calls, or the one call that a result answers
    status: Status | None = None
    blocks: Sequence[Json] = ()


class History:
    __slots__ = ("before", "digest", "last")

    def __init__(self, before: "History | None" = None, last: Message | None = None) -> None:
        self.before, self.last = before, last
        self.digest: str = digest_of(before.digest, last) if before else ""

    def add(self, *messages: Message) -> "History":
        history = self
        for message in messages:
            history = History(history, message)
        return history

    def newest_first(self) -> Iterator[Message]:
        link: History | None = self
        while link and link.last:
            yield link.last
            link = link.before

    def messages(self) -> tuple[Message, ...]:
        return tuple(self.newest_first())[::-1]

    def compact(self, how: ContextCompacted) -> "History":
        messages = self.messages()
        dropped, kept = messages[: how.drop], messages[how.drop :]
        if not 0 <= how.drop <= len(messages) or (kept and kept[0].role == "tool"):
            raise ImpossibleEvent(f"no step of the conversation ends after {how.drop} messages")
        history = History().add(*(m for m in dropped if m.role == m.source == "user"))
        if how.summary:
            history = history.add(Message("user", how.summary, "summary"))
        for message in kept:
            if message.role == "tool" and message.calls[0].id in how.outputs:
                message = message._replace(text=how.outputs[message.calls[0].id], blocks=())
            if message.role == "assistant" and how.drop_blocks:
                message = message._replace(blocks=())
            history = history.add(message)
        return history

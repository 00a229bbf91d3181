"""A reply while it streams, passed on piece by piece in the form of Chat Completions."""

import secrets
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from rx.core.events import Json, ProposedCall
from rx.core.ports import DeltaKind
from rx.models.draft import Draft, refuse_too_many
from rx.models.proposals import propose
from rx.models.relay.bodies import Prepared
from rx.models.relay.completion import Answer, Finish, OnPiece
from rx.models.relay.history import OWN_ID
from rx.models.values import encode, scrub


class Stopped(Exception):
    """The text has reached a stop sequence that the server knows nothing of."""


@dataclass
class _Call:
    index: int
    id: str
    name: str
    pieces: list[str] = field(default_factory=list)

    def as_json(self) -> Json:
        function = {"name": self.name, "arguments": "".join(self.pieces)}
        return {"id": self.id, "type": "function", "function": function}

    def is_same(self, whole: ProposedCall) -> bool:
        own = propose(self.name, "".join(self.pieces))
        return (own["name"], own["args"]) == (whole["name"], whole["args"])


class Reading(Draft):
    def __init__(self, prepared: Prepared, on_piece: OnPiece | None, *, one_call: bool) -> None:
        super().__init__(self._take, envelope=prepared.envelope is not None)
        self.has_spoken = False  # to the client, so that no other try can follow
        self._prepared, self._on_piece, self._one_call = prepared, on_piece, one_call
        self._said: list[str] = []
        self._held = ""  # it may be the start of a stop sequence
        self._sent: list[_Call] = []
        self._streaming: dict[Hashable, _Call | None] = {}

    def show_arguments(self, call: Hashable, wire_id: str, name: str, piece: str) -> None:
        super().show_arguments(call, wire_id, name, piece)
        if call not in self._streaming:
            refuse_too_many(len(self._streaming))
            # One whose name comes late is passed on at the end, whole.
            self._streaming[call] = self._begin(wire_id, name, piece) if name else None
        elif begun := self._streaming[call]:
            begun.pieces.append(piece := scrub(piece))
            self._pass({"tool_calls": [{"index": begun.index, "function": {"arguments": piece}}]})

    def answer(self, finish: Finish | None) -> Answer:
        """Passes on what has been held back. `finish` is None for a reply that ended by itself."""
        calls = [] if self.cut_off or finish else self.calls
        if (envelope := self._prepared.envelope) and not (self.cut_off or finish or calls):
            text, calls = envelope.opened(self.text)
            self._held = _before(text, self._prepared.stop)
        self._say(self._held)
        unmatched = list(self._sent)
        for call in calls:
            if same := next((sent for sent in unmatched if sent.is_same(call)), None):
                unmatched.remove(same)
            else:
                arguments = call.get("raw") or encode(call["args"]).decode()
                self._begin(call.get("wire_id", ""), call["name"], arguments)
        usual: Finish = "length" if self.cut_off else "tool_calls" if self._sent else "stop"
        sent, ignored = [call.as_json() for call in self._sent], self._prepared.ignored
        text = "".join(self._said)
        return Answer(text, self.reasoning, sent, finish or usual, self.usage, ignored)

    def _take(self, kind: DeltaKind, piece: str) -> None:
        if kind == "reasoning":
            self._pass({"reasoning_content": piece})
        elif kind == "text" and not self._prepared.envelope:
            self._watch(self._held + piece)

    def _watch(self, text: str) -> None:
        stops = self._prepared.stop
        if (before := _before(text, stops)) != text:
            self._held = before
            raise Stopped
        starts = range(max(len(text) - max(map(len, stops), default=0), 0), len(text))
        cut = next((n for n in starts if any(s.startswith(text[n:]) for s in stops)), len(text))
        self._held = text[cut:]
        self._say(text[:cut])

    def _say(self, text: str) -> None:
        if text:
            self._said.append(text)
            self._pass({"content": text})

    def _begin(self, wire_id: str, name: str, piece: str) -> _Call | None:
        if self._one_call and self._sent:
            return None
        if not wire_id or any(wire_id == sent.id for sent in self._sent):
            wire_id = OWN_ID + secrets.token_hex(8)
        self._sent.append(call := _Call(len(self._sent), wire_id, name, [scrub(piece)]))
        self._pass({"tool_calls": [{"index": call.index, **call.as_json()}]})
        return call

    def _pass(self, piece: Json) -> None:
        if self._on_piece:
            self.has_spoken = True
            self._on_piece(piece)


def _before(text: str, stops: Sequence[str]) -> str:
    return text[: min((text.find(stop) for stop in stops if stop in text), default=len(text))]

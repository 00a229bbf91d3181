"""Request bodies. What precedes the model's last reply is encoded once, and never changes."""

import hashlib
import re
from collections.abc import Iterable

from rx.core.events import Json, ProposedCall
from rx.core.history import Call, Message
from rx.core.prompt import Request
from rx.models import envelope
from rx.models.next_actions import sensible_tools
from rx.models.sight import images_in, why_unseen
from rx.models.spec import provider_of, spec_of
from rx.models.values import encode
from rx.models.wire import Input, Preamble, WireCall, wire_of

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


class Transcript:
    """The requests of one conversation under one set of settings."""

    replies_are_calls = False  # whatever they start with

    def __init__(self, request: Request) -> None:
        self.spec = spec_of(request.model)
        self.provider = provider_of(self.spec)
        self.wire = wire_of(self.provider)
        self.enveloped = self.spec.tool_mode == "envelope" and bool(request.tools)
        self.has_images = False
        self.unseen: set[str] = set()  # why images were left out
        # Servers refuse calls in the history of a request that offers no tools.
        self._calls_as_text = self.enveloped or not request.tools
        self._last = request._replace(messages=())
        self._calls: dict[str, WireCall] = {}
        self._wire_ids: set[str] = set()
        self._turn: list[Input] = []  # since the last reply; it may still grow
        self._is_first = True

        system, tools = request.system, request.tools
        if self.enveloped:
            system, tools = envelope.system_prompt(system, tools), []
        opening = [system, *(message.text for message in request.messages[:1])]
        thread = hashlib.sha256(encode(opening)).hexdigest()[:32]
        head = self.wire.settings(self.spec, Preamble(system, tools, thread))
        # A field that holds the schema too has to wait for it.
        shared = self.wire.constraint({}) if self.enveloped else ()
        self._held_back = {name: head.pop(name) for name in shared if name in head}
        head[self.wire.history_field] = head.pop(self.wire.history_field, [])
        self._body = bytearray(encode(head)[: -len(b"]}")])
        self._settled = len(self._body)

    def leads_to(self, request: Request) -> bool:
        # Tuples compare their items by identity first, so this reads no message.
        known = request.messages[: len(self._last.messages)]
        return request._replace(messages=known) == self._last

    def body(self, request: Request) -> bytes:
        is_written = True
        for message in request.messages[len(self._last.messages) :]:
            if message.role == "assistant":
                self._add_reply(message, is_written)
            else:
                self._add_input(message)
            is_written, self._is_first = message.role == "assistant", False
        if not is_written:
            self._write_turn()
        self._last = request
        if not self.enveloped:
            return b"".join((self._body, b"]}"))
        # The schema varies from step to step, so it goes after all that stays the same.
        return b"".join((self._body, b"],", encode(self._constraint(request))[1:]))

    def parse(self, text: str) -> tuple[str, list[ProposedCall]]:
        """The words and the calls of a reply in envelope mode."""
        return envelope.parse_reply(text)

    def _constraint(self, request: Request) -> Json:
        union = self.provider.quirks.takes_union_schema
        # In a cloud the schema is part of the cached prompt, and the models need no such help.
        tools = sensible_tools(request.tools, request.messages) if union else request.tools
        fields = self.wire.constraint(envelope.action_schema(tools, union=union))
        return fields | {name: held | fields[name] for name, held in self._held_back.items()}

    def _add_input(self, message: Message) -> None:
        if message.role == "user":
            is_goal = self.enveloped and self._is_first
            text = envelope.goal_text(message.text) if is_goal else message.text
            self._add_words(self._with_images(text, message))
            return
        call, text = message.calls[0], message.text or "(no output)"
        failed = message.status != "ok"
        result = self._with_images(f"[{message.status}] {text}" if failed else text, message)
        if self._calls_as_text:
            self._add_words(result._replace(text=envelope.result_text(call.name, result.text)))
        else:
            self._turn.append(result._replace(call=self._calls.pop(call.id), failed=failed))

    def _with_images(self, text: str, message: Message) -> Input:
        seen = []
        for image in images_in(message):
            if reason := why_unseen(image, self.spec):
                self.unseen.add(reason)
                text += f"\n[The image is left out: {reason}. Go on without it, and say so.]"
            else:
                seen.append(image)
                self.has_images = True
        return Input(text, seen)

    def _add_words(self, words: Input) -> None:
        # Some templates demand that roles alternate, so the user's messages are joined.
        if self._turn and not self._turn[-1].call:
            last = self._turn.pop()
            words = Input(f"{last.text}\n\n{words.text}", [*last.images, *words.images])
        self._turn.append(words if words.text.strip() else words._replace(text="(empty)"))

    def _add_reply(self, message: Message, turn_is_written: bool) -> None:
        if not turn_is_written:
            self._write_turn()
        text = message.text if message.text.strip() else ""
        if not (text or message.calls):
            text = "(no reply)"  # servers refuse an empty one, and templates a missing one
        if self._calls_as_text:
            self._write(self.wire.reply(envelope.reply_text(text, message.calls), (), ()))
        else:
            own = message.source == self.spec.provider
            blocks = [b for b in message.blocks if own and b.get("model") == self.spec.name]
            calls = [self._wire_call(call, n, own) for n, call in enumerate(message.calls)]
            self._write(self.wire.reply(text, calls, blocks))
        self._turn, self._settled = [], len(self._body)

    def _wire_call(self, call: Call, position: int, own: bool) -> WireCall:
        wire_id = call.wire_id if own or _PORTABLE_ID.fullmatch(call.wire_id) else ""
        while not wire_id or wire_id in self._wire_ids:
            # Nine letters and digits is the one form that every known template accepts.
            wire_id = hashlib.sha256(f"{call.id} {wire_id}".encode()).hexdigest()[:9]
        self._wire_ids.add(wire_id)
        offered = any(tool["name"] == call.name for tool in self._last.tools)
        name = call.name if offered else _NOT_IN_A_NAME.sub("_", call.name[:64]) or "unknown"
        has_own_id = own and wire_id == call.wire_id
        self._calls[call.id] = WireCall(wire_id, name, call.args, position, has_own_id)
        return self._calls[call.id]

    def _write_turn(self) -> None:
        del self._body[self._settled :]
        self._write(self.wire.turn(self.spec, self._turn))

    def _write(self, entries: Iterable[Json]) -> None:
        for entry in entries:
            self._body += (b"" if self._body.endswith(b"[") else b",") + encode(entry)

"""Request bodies. Each message is encoded once, and never changes in a later request."""

import hashlib
import re

from rx.core.events import Json
from rx.core.history import Call, Message
from rx.core.prompt import Request
from rx.models import envelope
from rx.models.chat_completions import ChatCompletions
from rx.models.next_actions import sensible_tools
from rx.models.ollama import OllamaChat
from rx.models.providers import provider_named
from rx.models.spec import spec_of
from rx.models.values import encode
from rx.models.wire import Wire, WireCall

_WIRES: dict[str, Wire] = {"chat_completions": ChatCompletions(), "ollama": OllamaChat()}
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


class Transcript:
    """The requests of one conversation under one set of settings."""

    def __init__(self, request: Request) -> None:
        self.spec = spec_of(request.model)
        self.provider = provider_named(self.spec.provider)
        self.wire = _WIRES[self.provider.wire]
        self.enveloped = self.spec.tool_mode == "envelope" and bool(request.tools)
        self._last = request._replace(messages=())
        self._calls: dict[str, WireCall] = {}
        self._wire_ids: set[str] = set()
        self._role = ""

        system, tools = request.system, request.tools
        if self.enveloped:
            system, tools = envelope.system_prompt(system, tools), []
        self._body = bytearray(encode(self.wire.settings(self.spec, tools))[:-1] + b',"messages":[')
        if system:
            self._append({"role": "system", "content": system})

    def leads_to(self, request: Request) -> bool:
        # Tuples compare their items by identity first, so this reads no message.
        known = request.messages[: len(self._last.messages)]
        return request._replace(messages=known) == self._last

    def body(self, request: Request) -> bytes:
        for message in request.messages[len(self._last.messages) :]:
            self._add(message)
        self._last = request
        if not self.enveloped:
            return b"".join((self._body, b"]}"))
        # The schema varies from step to step, so it goes after all that stays the same.
        tools = sensible_tools(request.tools, request.messages)
        schema = envelope.action_schema(tools, union=self.provider.quirks.takes_union_schema)
        return b"".join((self._body, b"],", encode(self.wire.constraint(schema))[1:]))

    def _add(self, message: Message) -> None:
        if message.role == "assistant":
            self._add_reply(message)
        elif message.role == "user":
            is_goal = self.enveloped and self._role == "system"
            self._add_user_text(envelope.goal_text(message.text) if is_goal else message.text)
        else:
            call, text = message.calls[0], message.text or "(no output)"
            if message.status != "ok":
                text = f"[{message.status}] {text}"
            if self.enveloped:
                self._add_user_text(envelope.result_text(call.name, text))
            else:
                self._append(self.wire.result(self._calls.pop(call.id), text))

    def _add_reply(self, message: Message) -> None:
        text = message.text if message.text.strip() else ""
        if not (text or message.calls):
            text = "(no reply)"  # servers refuse an empty one, and templates a missing one
        if self.enveloped:
            text = envelope.reply_text(text, message.calls)
            self._append({"role": "assistant", "content": text})
            return
        own = message.source == self.spec.provider
        blocks = [b for b in message.blocks if own and b.get("model") == self.spec.name]
        calls = [self._wire_call(call, own) for call in message.calls]
        self._append(self.wire.assistant(self.spec, text, calls, blocks))

    def _wire_call(self, call: Call, own: bool) -> WireCall:
        wire_id = call.wire_id if own or _PORTABLE_ID.fullmatch(call.wire_id) else ""
        while not wire_id or wire_id in self._wire_ids:
            # Nine letters and digits is the one form that every known template accepts.
            wire_id = hashlib.sha256(f"{call.id} {wire_id}".encode()).hexdigest()[:9]
        self._wire_ids.add(wire_id)
        offered = any(tool["name"] == call.name for tool in self._last.tools)
        name = call.name if offered else _NOT_IN_A_NAME.sub("_", call.name[:64]) or "unknown"
        self._calls[call.id] = WireCall(wire_id, name, call.args)
        return self._calls[call.id]

    def _add_user_text(self, text: str) -> None:
        if self._role != "user":
            self._append({"role": "user", "content": text or "(empty)"})
            return
        # Some templates demand that roles alternate, so the last message's string is reopened.
        self._body[-len(b'"}') :] = encode(f"\n\n{text}")[1:] + b"}"

    def _append(self, message: Json) -> None:
        self._body += (b"," if self._role else b"") + encode(message)
        self._role = message["role"]

"""A client's tools for a model that has no tool calls: it writes one action, held to a schema."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import cast

from rx.core.events import Json, ProposedCall, ToolSpec
from rx.core.history import Call
from rx.models import envelope
from rx.models.relay.completion import Completion, parts_of, text_of
from rx.models.relay.history import arguments_of, system_of
from rx.models.values import as_text, encode

_WORDS = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


class Envelope:
    """Under `tool_choice: auto`, an answer in words is one more tool."""

    def __init__(self, asked: Completion, *, union: bool) -> None:
        self._asked, self._union, self._reply = asked, union, "answer"
        while any(tool["name"] == self._reply for tool in asked.tools):
            self._reply += "_"

    def completion(self) -> Completion:
        asked, tools = self._asked, self._asked.callable_tools
        if asked.tool_choice != "required":
            form = (asked.schema or {"type": "object"}) if asked.response_format else _WORDS
            purpose = "Answer the user. Use it once you know enough, or if no other tool fits."
            tools.append({"name": self._reply, "description": purpose, "parameters": form})
        schema = envelope.action_schema(cast(list[ToolSpec], tools), union=self._union)
        system = "\n\n".join(filter(None, (system_of(asked.messages), _instructions(tools))))
        spoken = [self._as_action(m) for m in asked.messages if m["role"] != "system"]
        described = {"name": "action", "schema": schema}
        return asked._replace(
            messages=[{"role": "system", "content": system}, *with_calls_as_text(spoken)],
            tools=(),
            response_format={"type": "json_schema", "json_schema": described},
            stop=(),  # it would cut the JSON, so it is applied to the words that come out
        )

    def _as_action(self, message: Json) -> Json:
        """A small model copies the form of its earlier replies."""
        if message["role"] != "assistant" or "tool_calls" in message:
            return message
        answer = Call("", self._reply, {"text": text_of(message)})
        return {"role": "assistant", "content": envelope.reply_text("", [answer])}

    def opened(self, written: str) -> tuple[str, list[ProposedCall]]:
        """The words and the calls of a reply."""
        text, calls = envelope.parse_reply(written)
        for call in calls:
            if call["name"] == self._reply and "fault" not in call:
                is_data = self._asked.response_format is not None
                args = call["args"]
                return encode(args).decode() if is_data else as_text(args.get("text")), []
        return text, calls


def _instructions(tools: Sequence[Json]) -> str:
    listed = (
        f"- {t['name']}: {t['description']} Its args: {encode(t['parameters']).decode()}"
        for t in tools
    )
    form = 'Each reply is one JSON action: {"tool": "NAME", "args": {...}}.'
    return "\n".join([f"{form} Its result comes in the next message.", "Tools:", *listed])


def with_calls_as_text(messages: Sequence[Json]) -> list[Json]:
    """Servers refuse calls in the history of a request that offers no tools."""
    if not any("tool_calls" in message for message in messages):
        return list(messages)
    joined = []
    for role, group in groupby(_in_words(messages), lambda message: message["role"]):
        parts = [part for message in group for part in parts_of(message)]
        is_text = all(part["type"] == "text" for part in parts)
        joined.append({"role": role, "content": text_of({"content": parts}) if is_text else parts})
    return joined


def _in_words(messages: Sequence[Json]) -> Iterator[Json]:
    names: dict[str, str] = {}
    for message in messages:
        if message["role"] == "tool":
            text = envelope.result_text(names[message["tool_call_id"]], text_of(message))
            others = [part for part in parts_of(message) if part["type"] != "text"]
            yield {"role": "user", "content": [{"type": "text", "text": text}, *others]}
        elif "tool_calls" in message:
            calls = [
                Call(c["id"], c["function"]["name"], arguments_of(c["function"]["arguments"]))
                for c in message["tool_calls"]
            ]
            names |= {call.id: call.name for call in calls}
            yield {"role": "assistant", "content": envelope.reply_text(text_of(message), calls)}
        else:
            yield message

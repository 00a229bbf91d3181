"""rx's messages in the form that chat templates, and so TRL's trainers, take."""

from collections.abc import Sequence

import orjson

from rx.core.events import Json, RunConfigured
from rx.core.history import Message


def tools_of(settings: RunConfigured) -> list[Json]:
    return [{"type": "function", "function": dict(tool)} for tool in settings.tools]


def chat_of(settings: RunConfigured, messages: Sequence[Message], *, inline: bool) -> list[Json]:
    """With `inline`, for a template that knows no tools: calls and results are plain text."""
    system = settings.system
    if inline and settings.tools:
        listed = "\n".join(map(_compact, settings.tools))
        system += f"\n\n<tools>\n{listed}\n</tools>"
    chat: list[Json] = [{"role": "system", "content": system}] if system else []
    ids: dict[str, str] = {}
    for message in messages:
        turn = _inline_turn(message) if inline else _turn(message, ids)
        if turn["role"] == "user" and chat and chat[-1]["role"] == "user":
            # Many templates want turns to alternate.
            chat[-1]["content"] += f"\n\n{turn['content']}"
        else:
            chat.append(turn)
    return chat


def _turn(message: Message, ids: dict[str, str]) -> Json:
    turn: Json = {"role": message.role, "content": _text(message)}
    if message.role == "tool":
        return turn | {"name": message.calls[0].name, "tool_call_id": ids[message.calls[0].id]}
    for call in message.calls:
        # By position, so that two runs with one start agree. Mistral's want nine characters.
        ids[call.id] = f"call{len(ids) + 1:05}"
        function = {"name": call.name, "arguments": call.args}
        entry = {"id": ids[call.id], "type": "function", "function": function}
        turn.setdefault("tool_calls", []).append(entry)
    return turn


def _inline_turn(message: Message) -> Json:
    if message.role == "tool":
        return {"role": "user", "content": f"<tool_response>\n{_text(message)}\n</tool_response>"}
    calls = (_compact({"name": call.name, "arguments": call.args}) for call in message.calls)
    parts = [_text(message), *(f"<tool_call>\n{call}\n</tool_call>" for call in calls)]
    return {"role": message.role, "content": "\n".join(filter(None, parts))}


def _text(message: Message) -> str:
    return message.text + "\n[image]" * sum(b.get("type") == "image" for b in message.blocks)


def _compact(value: object) -> str:
    return orjson.dumps(value).decode()

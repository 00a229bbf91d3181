"""A client's messages as a wire's history."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from rx.core.events import Json
from rx.models.proposals import propose
from rx.models.providers import Provider
from rx.models.relay.completion import Unsupported, parts_of, text_of
from rx.models.spec import Spec, provider_of
from rx.models.wire import Input, Wire, WireCall

OWN_ID = "call_rx"  # how an ID starts that rx made up for a call
_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_DATA_URL = re.compile(r"data:([^;,]*)[^,]*,")
_FETCH_IMAGES = ("chat_completions", "responses", "messages")
Recall = Callable[[Json], Sequence[Json]]
"""The blocks that the model wrote with one of its earlier replies."""


def require_readable(messages: Sequence[Json], spec: Spec) -> None:
    provider = provider_of(spec)
    for number, message in enumerate(messages):
        for part in parts_of(message):
            if fault := _why_unreadable(part, spec, provider):
                raise Unsupported(f"messages[{number}].content", fault)


def _why_unreadable(part: Json, spec: Spec, provider: Provider) -> str | None:
    if part["type"] != "image_url":
        if part["type"] == "text" or provider.wire == "chat_completions":
            return None
        return f"rx can't send `{part['type']}` to {spec.provider}. Send text and images."
    if not spec.can_see:
        return f"{spec.name} can't see images. Leave the image out, or choose another model."
    image = _image(part)
    if image.get("media_type") in provider.quirks.refused_image_types.split():
        return f"{spec.provider} takes no {image['media_type']}. Send a PNG or a JPEG."
    # A server of the user's own would fetch the address from inside the user's network.
    if "url" in image and not (provider.hosted and provider.wire in _FETCH_IMAGES):
        return f"No image is fetched for {spec.name}. Send the image itself, as a data: URL."
    return None


def as_written(messages: Sequence[Json], spec: Spec, wire: Wire, recall: Recall) -> list[Json]:
    """For Chat Completions, with whatever of the model's own a client has not sent back."""
    takes_reasoning, history = provider_of(spec).quirks.takes_reasoning_back, []
    for message in messages:
        written = {k: v for k, v in message.items() if takes_reasoning or k != "reasoning_content"}
        if blocks := recall(message):
            calls = [_call(call, n, call["id"]) for n, call in enumerate(message["tool_calls"])]
            written |= wire.reply(text_of(message), calls, blocks)[0]
        history.append(written)
    return history


def system_of(messages: Sequence[Json]) -> str:
    return "\n\n".join(text_of(message) for message in messages if message["role"] == "system")


def translated(messages: Sequence[Json], spec: Spec, wire: Wire, recall: Recall) -> list[Json]:
    """Without the system's. These wires want turns that alternate, and start with the user's."""
    spoken = [message for message in messages if message["role"] != "system"]
    if not spoken or spoken[0]["role"] == "assistant":
        spoken.insert(0, {"role": "user", "content": ""})
    history: list[Json] = []
    calls: dict[str, WireCall] = {}
    used: set[str] = set()
    for is_reply, group in groupby(spoken, lambda message: message["role"] == "assistant"):
        turn = list(group)
        if not is_reply:
            history += wire.turn(spec, list(_inputs(turn, calls)))
            continue
        asked = [call for message in turn for call in message.get("tool_calls", ())]
        blocks = () if turn[1:] else recall(turn[0])
        calls = {
            call["id"]: _call(call, n, _unused_id(call["id"], used), is_own=bool(blocks))
            for n, call in enumerate(asked)
        }
        text = "\n\n".join(filter(str.strip, map(text_of, turn)))
        history += wire.reply(text or ("" if calls else "(no reply)"), [*calls.values()], blocks)
    return history


def _inputs(turn: Sequence[Json], calls: dict[str, WireCall]) -> Iterator[Input]:
    for result in (message for message in turn if message["role"] == "tool"):
        call = calls[result["tool_call_id"]]
        yield Input(text_of(result) or "(no output)", _images([result]), call)
    if said := [message for message in turn if message["role"] == "user"]:
        words = (f"{m['name']}: {text_of(m)}" if "name" in m else text_of(m) for m in said)
        yield Input("\n\n".join(filter(str.strip, words)) or "(empty)", _images(said))


def _images(messages: Sequence[Json]) -> list[Json]:
    return [_image(p) for message in messages for p in parts_of(message) if "image_url" in p]


def _image(part: Json) -> Json:
    image: Json = part["image_url"]
    if not (head := _DATA_URL.match(image["url"])):
        return image
    detail = {"detail": image["detail"]} if "detail" in image else {}
    return {"media_type": head[1], "data": image["url"][head.end() :], **detail}


def _call(call: Json, position: int, wire_id: str, *, is_own: bool = False) -> WireCall:
    name, written = call["function"]["name"], call["function"]["arguments"]
    has_own_id = is_own and wire_id == call["id"] and not wire_id.startswith(OWN_ID)
    return WireCall(wire_id, name, arguments_of(written), position, has_own_id)


def arguments_of(written: str) -> Json:
    """A history may hold a call that was no JSON, and the error that it earned."""
    call = propose("", written)
    return {"invalid_json": call["raw"]} if "fault" in call else call["args"]


def _unused_id(wire_id: str, used: set[str]) -> str:
    while not _PORTABLE_ID.fullmatch(wire_id) or wire_id in used:
        wire_id = hashlib.sha256(wire_id.encode(errors="replace")).hexdigest()[:9]
    used.add(wire_id)
    return wire_id

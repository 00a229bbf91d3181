"""What a model sends: each wire's stream, and envelopes in JSON and in Markdown."""

import ast
import itertools
import json
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from random import Random
from types import SimpleNamespace

from benchmarks.fuzz.logs import stored_and_read
from rx.core import events as ev
from rx.core.history import Call, Message
from rx.host.desk import Desk
from rx.host.exhibits import with_final_newline
from rx.models import envelope
from rx.models.addresses import parse_address
from rx.models.client import HttpModel
from rx.models.connect import wire_body
from rx.models.failures import Failure
from rx.models.fenced import replies as markdown
from rx.models.fenced.examples import EXAMPLES
from rx.models.spec import Spec
from tests.models.support import Chat
from tests.support import native_wires, turns, wires

WIRES = {
    "chat": ("openrouter", wires.chat_completions),
    "responses": ("openai", native_wires.responses),
    "messages": ("anthropic", native_wires.messages),
    "gemini": ("gemini", native_wires.gemini),
    "ollama": ("ollama", wires.ollama_chat),
}
_WRITE = turns.call("write_file", path="a.txt", content="é🙂\n")
_BUSY = replace(turns.calls(turns.call("exec", command="ls"), _WRITE, text="So."), reasoning="Hm.")
_TURNS = [
    _BUSY,
    turns.reply("<think>Hm.</think>Hello."),
    turns.with_usage(turns.done(), 5000, 3, cached=7),
    turns.cut_off(_BUSY),
    turns.refused(turns.reply("No")),
    turns.stream_error("Rate limit reached. Please try again in 1.5s.", turns.reply("A")),
    wires.as_envelope(_BUSY),
]
_UNSTREAMED_CALL = {"id": "a", "function": {"name": "exec", "arguments": {"command": "ls"}}}
_UNSTREAMED_MESSAGE = {
    "tool_calls": [_UNSTREAMED_CALL | {"extra_content": {"google": {"thought_signature": "s"}}}],
    "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Hm."}] * 2,
}
_USE = {"name": "exec", "id": "a"}
_PARTS_OF_GEMINI = [{"text": "Hi."}, {"functionCall": _USE | {"args": {"n": 1}}}]
_ITEMS = [{"type": "message", "content": [{"text": "Hi."}]}, _USE | {"type": "function_call"}]
_BLOCKS = [{"type": "text", "text": "Hi."}, _USE | {"type": "tool_use", "input": {"n": 1}}]
_COUNTED = {"usage": {"input_tokens": 1}}
_UNSTREAMED = {
    "chat": {"choices": [{"message": _UNSTREAMED_MESSAGE, "finish_reason": "stop"}]},
    "responses": {"output": _ITEMS, "status": "completed", **_COUNTED},
    "messages": {"content": _BLOCKS, "type": "message", "stop_reason": "tool_use", **_COUNTED},
    "gemini": {"candidates": [{"content": {"parts": _PARTS_OF_GEMINI}, "finishReason": "STOP"}]},
    "ollama": {"message": _UNSTREAMED_MESSAGE, "done": True},
}
_ADDRESS = "http://127.0.0.1:1"  # only ever printed


class _Recording:
    """Stands in for the connection, and for nothing else between the bytes and the log."""

    secrets = ("a-secret-key",)

    def __init__(self, chunks: list[bytes]) -> None:
        self._chunks, self.address = chunks, parse_address(_ADDRESS)

    @contextmanager
    def stream(self, *request: object) -> Iterator[list[bytes]]:
        yield self._chunks


def stream_seeds(wire: str) -> Iterator[bytes]:
    request = {"model": "m", "messages": [], "stream_options": {"include_usage": True}}
    for turn in _TURNS:
        _, body, ending = WIRES[wire][1](turn, request, 100, itertools.count())
        yield b"".join([*body, *ending])
    yield json.dumps(_UNSTREAMED[wire]).encode()
    yield b"<html><title>Sign in</title></html>"


def check_stream(wire: str, body: bytes) -> None:
    rng = Random(zlib.crc32(body))
    spec = Spec(WIRES[wire][0], "m", _ADDRESS, tool_mode=rng.choice(["native"] * 3 + ["envelope"]))
    cuts = [rng.randrange(4), *rng.choices(range(len(body) + 1), k=rng.choice([1, 8, 64]))]
    chunks = [body[a:b] for a, b in itertools.pairwise([0, *sorted(cuts), None])]
    chat, outcome = _asked(spec, [body])
    assert _asked(spec, chunks)[1] == outcome, "the outcome depends on where the chunks end"
    assert stored_and_read(outcome) == outcome, "the log changes the outcome"
    "".join(text for _, text in chat.deltas).encode()
    json.loads(wire_body(chat.request))


def _asked(spec: Spec, chunks: list[bytes]) -> tuple[Chat, ev.Payload]:
    chat = Chat(SimpleNamespace(spec=spec.as_json(), model=HttpModel(_Recording(chunks))))
    outcome = replace(chat.ask(), duration_ms=0)
    if isinstance(outcome, ev.ModelReplied):
        return chat, replace(outcome, first_token_ms=None)
    assert outcome.error.replace("\n", "", 1).isprintable(), "the error is no plain text"
    return chat, replace(outcome, retry_in_s=None)  # it has jitter


def envelope_seeds() -> Iterator[bytes]:
    for turn in (_BUSY, _WRITE, turns.cut_off(_WRITE)):
        for form in ("%s", "```json\n%s\n```", "<tool_call>\n%s\n</tool_call>"):
            yield (form % wires.as_envelope(turn).text).encode()
    yield json.dumps(_UNSTREAMED_CALL).encode()
    parameter = b"<parameter=command>\nls\n</parameter>"
    yield b"<tool_call><function=exec>%s</function></tool_call>" % parameter * 2


def check_envelope(data: bytes) -> None:
    text, calls = envelope.parse_reply(data.decode(errors="replace"))
    _check_stored(text, calls)
    if calls and not any("fault" in call for call in calls):
        again = envelope.reply_text(text, [Call("c1", calls[0]["name"], calls[0]["args"])])
        assert envelope.parse_reply(again) == (text, calls[:1]), "an action changes when resent"


_FILE_ENDS = "\n=====\n"
_FILE = (
    '"""Sums."""\nimport os\n\nLIMIT = 3\n\n\n@cache\ndef add(a, b):\n    return a - b\n\n\n'
    "class Cart(Base):\n    def total(self):\n        return 0\n\n"
    "    def old(self):\n        pass\n"
)
_PARTS = [
    "import re\n\ndef add(a, b):\n    return a + b\n",
    '    def total(self):\n        """All."""\n        return 1\n',
    "class Cart(Base):\n    def size(self):\n        return 2\n",
    "def helper():\n    pass\n\nLIMIT = 4\n",
]


def markdown_seeds() -> Iterator[bytes]:
    """A Python file that the model has seen, and then its reply."""
    actions = [("write_file", {"path": "a.py", "content": part}) for part in _PARTS]
    actions += [("edit_file", {"path": "a.py", "old": "LIMIT = 3\n", "new": "LIMIT = 4\n"})]
    actions += [("read_file", {"path": "a.py", "offset": 2}), ("list_dir", {})]
    said = [markdown.reply_text("So.", [Call("c1", *action)]) for action in actions]
    said += [markdown.reply_text(m.text, m.calls) for m in itertools.chain(*EXAMPLES) if m.calls]
    return ((_FILE + _FILE_ENDS + reply).encode() for reply in dict.fromkeys(said))


def check_markdown(data: bytes) -> None:
    file, _, reply = data.decode(errors="replace").rpartition(_FILE_ENDS)
    file = with_final_newline(file)
    wrote = Call("c1", "write_file", {"path": "a.py", "content": file})
    goal = Message("user", "Remove the function old from a.py", "user")
    desk = Desk([goal, Message("tool", "Created.", "", (wrote,), "ok")])
    thought, actions = markdown.split_thought(reply)
    try:
        calls = markdown.parse_reply(actions, desk)
    except Failure:
        return
    _check_stored(thought, calls)
    markdown.reply_text(thought, [Call("c2", call["name"], call["args"]) for call in calls])
    for call in calls if markdown.EDIT not in reply else ():
        old, new = call["args"].get("old"), call["args"].get("new")
        if old != new:
            assert file.count(old) == 1, "a splice has no one place in the file"
            with warnings.catch_warnings(action="ignore"):
                ast.parse(file.replace(old, new))


def _check_stored(text: str, calls: list[ev.ProposedCall]) -> None:
    usage = ev.Usage(input_tokens=None, output_tokens=None)
    reply = ev.ModelReplied("p", "m", 0, usage, text, calls)
    assert stored_and_read(reply) == reply, "the log changes the reply"

"""Seeded random tests of the parsers. A failure's test ID is its seed."""

import itertools
import json
import random
from typing import Any

import orjson
import pytest

from rx.core.history import Call
from rx.models import envelope
from rx.models.assembly import CallAssembler
from rx.models.chat_completions import ChatCompletions
from rx.models.draft import Draft
from rx.models.failures import Failure
from rx.models.gemini import Gemini
from rx.models.messages import Messages
from rx.models.ollama import OllamaChat
from rx.models.proposals import propose
from rx.models.responses import Responses
from rx.models.streams import lines, server_sent_events

ROUNDS = 150
ALPHABET = 'ab :"{}[]\\/`<>é🙂\u2028\x85\x0b\x0c\x1c'


@pytest.fixture(params=range(4))
def rng(request: pytest.FixtureRequest) -> random.Random:
    return random.Random(request.param)


def text(rng: random.Random, alphabet: str = ALPHABET) -> str:
    return "".join(rng.choices(alphabet, k=rng.randrange(12)))


def value(rng: random.Random, depth: int = 0) -> Any:
    scalars = [None, True, rng.randrange(-99, 99), rng.random(), text(rng, ALPHABET + "\r\n")]
    kind = rng.randrange(4) if depth < 3 else 0
    if kind < 2:
        return rng.choice(scalars)
    return [value(rng, depth + 1) for _ in range(2)] if kind == 2 else arguments(rng, depth + 1)


def arguments(rng: random.Random, depth: int = 0) -> dict[str, Any]:
    return {text(rng): value(rng, depth) for _ in range(rng.randrange(3))}


def cut(rng: random.Random, whole: Any) -> list[Any]:
    points = sorted(rng.choices(range(len(whole) + 1), k=rng.randrange(len(whole) + 1)))
    return [whole[a:b] for a, b in itertools.pairwise([0, *points, len(whole)])]


def test_lines_do_not_depend_on_chunks(rng: random.Random) -> None:
    for _ in range(ROUNDS):
        body = "".join(text(rng, ALPHABET + "\r\n" * 4) for _ in range(4)).encode()
        assert list(lines(cut(rng, body))) == body.splitlines()


def test_events_survive_any_chunks_and_line_endings(rng: random.Random) -> None:
    for _ in range(ROUNDS):
        events = [[text(rng) for _ in range(rng.randint(1, 3))] for _ in range(3)]
        end = rng.choice(["\n", "\r", "\r\n"])
        fields = ([": note", *(f"data: {line}" for line in event), ""] for event in events)
        body = "".join(field + end for field in itertools.chain(*fields)).encode()
        found = [data.decode() for _, data in server_sent_events(cut(rng, body))]
        assert found == ["\n".join(event) for event in events]


def test_calls_are_assembled_whatever_keys_come_with_them(rng: random.Random) -> None:
    for _ in range(ROUNDS):
        sent = [(rng.choice(["exec", "done"]), arguments(rng)) for _ in range(rng.randint(1, 4))]
        keys = rng.choice([(), ("index",), ("id",), ("index", "id")])
        heads, tails = [], []
        for n, (name, args) in enumerate(sent):
            marks = {key: {"index": n, "id": f"id{n}"}[key] for key in keys}
            heads.append({**marks, "function": {"name": name}})
            tails.append(
                [{**marks, "function": {"arguments": p}} for p in cut(rng, json.dumps(args))]
            )
        if keys:  # only then can calls interleave
            turns = [n for n, tail in enumerate(tails) for _ in tail]
            fragments = heads + [tails[n].pop(0) for n in rng.sample(turns, len(turns))]
        else:
            fragments = [f for head, tail in zip(heads, tails, strict=True) for f in (head, *tail)]
        assembler = CallAssembler(["exec", "done"])
        for fragment in fragments:
            assembler.add(fragment)
        assert [(c.name, propose(c.name, c.arguments)["args"]) for c in assembler.calls()] == sent


def test_an_envelope_round_trips_and_no_part_of_one_runs(rng: random.Random) -> None:
    for _ in range(ROUNDS):
        thought, args = text(rng), arguments(rng)
        written = envelope.reply_text(thought, [Call("c1", "exec", args)])
        wrapped = rng.choice(["%s", " %s\n", "```json\n%s\n```", "<tool_call>%s</tool_call>"])
        assert envelope.parse_reply(wrapped % written) == (
            thought,
            [{"name": "exec", "args": args}],
        )
        _, calls = envelope.parse_reply(written[: rng.randrange(1, len(written))])
        assert [bool(call.get("fault")) for call in calls] == [True]


def damaged(rng: random.Random, whole: Any) -> Any:
    if rng.random() < 0.08:
        return rng.choice([value(rng), 10**30, "\ud800", float("inf")])
    if isinstance(whole, dict):
        return {key: damaged(rng, part) for key, part in whole.items()}
    return [damaged(rng, part) for part in whole] if isinstance(whole, list) else whole


def test_a_stream_of_any_shape_is_a_loggable_reply_or_a_failure(rng: random.Random) -> None:
    calls = [{"index": 0, "id": "a", "function": {"name": "exec", "arguments": {"n": 1}}}]
    details = [{"type": "reasoning.text", "index": 0, "text": "t"}]
    message = {"content": "c", "thinking": "t", "tool_calls": calls, "reasoning_details": details}
    choice = {"delta": message, "finish_reason": "stop", "error": None}
    event = {"choices": [choice], "usage": {"prompt_tokens": 1}, "error": None}
    line = {"message": message, "done": True, "eval_count": 1, "error": None}
    use = {"type": "tool_use", "id": "a", "name": "exec", "input": {"n": 1}}
    blocks = [
        {"type": "content_block_start", "index": 0, "content_block": use},
        {"type": "content_block_start", "index": 1, "content_block": {"text": "c"}},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "c"}},
        {"type": "message_delta", "delta": {"stop_reason": "s"}, "usage": {"input_tokens": 1}},
    ]
    items = [
        {"type": "message", "content": [{"text": "c"}], "phase": "commentary"},
        {"type": "function_call", "call_id": "a", "name": "exec", "arguments": "{}"},
    ]
    response = {"type": "response.completed", "response": {"output": items, "usage": {}}}
    parts = [{"text": "c"}, {"functionCall": {"name": "exec", "args": {}}, "thoughtSignature": "s"}]
    content = {"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]}
    sse = "data: %s\n\n"
    wires = [
        (ChatCompletions(), sse, [event] * 2),
        (OllamaChat(), "%s\n", [line] * 2),
        (Messages(), sse, blocks),
        (Responses(), sse, [response]),
        (Gemini(), sse, [content | {"usageMetadata": {"thoughtsTokenCount": 1}}] * 2),
    ]
    replies = 0
    for wire, frame, shapes in wires * ROUNDS:
        draft = Draft(lambda kind, piece: piece.encode(), envelope=False)
        body = "".join(frame % json.dumps(damaged(rng, shape)) for shape in shapes)
        try:
            wire.read([body.encode()], draft, ["exec"])
        except Failure:
            continue
        replies += 1
        logged = [draft.text, draft.reasoning, draft.calls, draft.usage]
        assert orjson.loads(orjson.dumps(logged)) == logged
    assert replies > ROUNDS * 2

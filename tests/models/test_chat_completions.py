"""The ways in which servers stray from the Chat Completions stream."""

from collections.abc import Callable, Iterator

import pytest

from rx.core.events import Json
from tests.models.support import Chat, chatting, choice_for, proposed
from tests.support.server import ScriptedServer, http_error, raw
from tests.support.wires import sse, sse_delta

A, B = '{"command": "a"}', '{"command": "b"}'


@pytest.fixture
def served(start: Callable[..., ScriptedServer]) -> ScriptedServer:
    return start()


@pytest.fixture
def chat(served: ScriptedServer) -> Iterator[Chat]:
    with chatting(choice_for(served)) as conversation:
        yield conversation


def piece(name: str | None, arguments: object, **keys: object) -> Json:
    return {**keys, "function": {"name": name, "arguments": arguments}}


TWO_CALLS = {
    "no index": [piece("exec", A, id="1"), piece("exec", B[:5], id="2"), piece(None, B[5:])],
    "no index or ID": [piece("exec", A[:5]), piece(None, A[5:]), piece("exec", B)],
    "index 0 twice": [piece("exec", A, index=0, id="1"), piece("exec", B, index=0, id="2")],
    "one ID and index": [piece("exec", A, index=0, id="1"), piece("exec", B, index=0, id="1")],
    "objects": [piece("exec", {"command": "a"}), piece("exec", {"command": "b"})],
    "name in pieces": [
        piece("ex", "", index=0),
        piece("ec", A, index=0),
        piece("exec", B, index=1),
    ],
    "name echoed": [
        piece("exec", A[:5]),
        piece("exec", A[5:]),
        piece("exec", B),
        piece("exec", ""),
    ],
    "a new ID a piece": [
        piece("exec", A[:5], index=0, id="1"),
        piece(None, A[5:], index=0, id="2"),
        piece("exec", B, index=1, id="3"),
    ],
}


@pytest.mark.parametrize("pieces", TWO_CALLS.values(), ids=TWO_CALLS)
def test_two_calls_are_told_apart(served: ScriptedServer, chat: Chat, pieces: list[Json]) -> None:
    served.script(raw(*(sse_delta(tool_calls=[one]) for one in pieces), sse_delta("stop")))
    assert proposed(chat.replied()) == [("exec", {"command": c}) for c in "ab"]


def test_comments_and_unknown_events_are_skipped(served: ScriptedServer, chat: Chat) -> None:
    counts = {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 4}}
    served.script(
        raw(
            ": working\r\n\r\nevent: ping\ndata: ?\n\n",
            sse({"choices": None, "error": None}),
            sse_delta(content=[{"type": "text", "text": "Hi"}], tool_calls=None),
            sse_delta("stop", reasoning="once", reasoning_content="once"),
            sse({"choices": [], "usage": counts}),
        )
    )
    answer = chat.replied()
    assert (answer.text, answer.reasoning) == ("Hi", "once")
    assert answer.usage == {"input_tokens": 9, "output_tokens": None, "cached_tokens": 4}


def test_a_server_that_does_not_stream_is_understood(served: ScriptedServer, chat: Chat) -> None:
    message = {"content": None, "tool_calls": [piece("exec", A, id="1")]}
    served.script(http_error(200, {"choices": [{"message": message, "finish_reason": "stop"}]}))
    assert proposed(chat.replied()) == [("exec", {"command": "a"})]


def test_a_body_that_never_ends_does_not_hold_the_reply(
    served: ScriptedServer, chat: Chat, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("rx.models.endpoint._LINGER_S", 0.05)
    body = sse_delta("stop", content="Hi") + sse("[DONE]")
    served.script(*[http_error(200, body, {"Content-Length": "99999"})] * 2)
    assert [chat.replied().text, chat.replied().text] == ["Hi", "Hi"]


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        (sse("[DONE]"), "stream"),
        (sse_delta("abort"), "stream"),
        (sse_delta("content_filter"), "refusal"),
        (sse({"choices": [{"error": {"code": 429, "message": "Slow down"}}]}), "rate_limit"),
        (b'error: {"code": 400, "type": "exceed_context_size_error"}\n\n', "overflow"),
        (sse({"error": {"type": "authentication_error"}}), "auth"),
    ],
)
def test_a_whole_call_with_a_bad_ending_is_discarded(
    served: ScriptedServer, chat: Chat, ending: bytes, kind: str
) -> None:
    served.script(raw(sse_delta(tool_calls=[piece("exec", A)]), ending))
    assert chat.failed().kind == kind

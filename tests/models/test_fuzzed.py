"""What scripts/fuzz found in the readers of replies, and the limits that they lacked."""

import json

import pytest

from rx.host.desk import Desk
from rx.models.chat_completions import ChatCompletions
from rx.models.draft import MAX_CALLS, Draft
from rx.models.failures import Failure, from_error
from rx.models.fenced.replies import parse_reply
from rx.models.gemini import Gemini
from rx.models.messages import Messages
from rx.models.responses import Responses
from rx.models.streams import peek


@pytest.mark.parametrize("page", [b"\n<html><TITLE>Sign in</TITLE>", b"<p>Sign in</title><p>More"])
@pytest.mark.parametrize("size", [1, 100])
def test_a_web_page_is_named_by_its_title_however_it_is_cut(page, size):
    def chunks():
        yield from (page[at : at + size] for at in range(0, len(page), size))
        pytest.fail("a page that never ends would be waited for")

    with pytest.raises(Failure) as failure:
        peek(chunks())
    assert (failure.value.kind, failure.value.message) == ("not_api", "a web page: Sign in")


@pytest.mark.parametrize(
    ("wire", "event"),
    [
        (ChatCompletions(), {"choices": [{"delta": {"reasoning_details": [{"data": ["@"]}]}}]}),
        (Responses(), {"type": "response.output_item.done", "item": {"arguments": "@"}}),
        (Messages(), {"type": "content_block_start", "content_block": {"data": "@"}}),
        (Gemini(), {"candidates": [{"content": {"parts": [{"inlineData": {"data": "@"}}]}}]}),
    ],
)
def test_parts_that_are_never_streamed_count_too(monkeypatch, wire, event):
    monkeypatch.setattr("rx.models.draft.MAX_KEPT_BYTES", 1000)
    chunk = f"data: {json.dumps(event)}\n\n".replace("@", "x" * 400).encode()
    for count, kind in ((2, "stream"), (3, "too_large")):
        with pytest.raises(Failure, match=kind):
            wire.read([chunk] * count, Draft(lambda *delta: None, envelope=False), [])


def test_markdown_is_read_no_further_than_the_most_calls():
    assert len(parse_reply("List a\n" * MAX_CALLS, Desk())) == MAX_CALLS
    with pytest.raises(Failure, match="too_large"):
        parse_reply("List a\n" * (MAX_CALLS + 1), Desk())


def test_a_long_error_that_repeats_itself_is_sorted():
    assert from_error({"code": 400, "message": "quotaId " * 100_000}).kind == "bad_request"

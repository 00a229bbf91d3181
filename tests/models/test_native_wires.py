"""What is particular to the Responses, Messages and Gemini protocols."""

from collections.abc import Callable
from dataclasses import replace

import orjson
import pytest

from rx.core import events as ev
from rx.models.choice import ModelChoice
from rx.models.connect import wire_body
from tests.models.support import CLOUDS, chatting, choice_for
from tests.support.native_wires import gemini_chunk, seal, typed_event
from tests.support.server import (
    ScriptedServer,
    Turn,
    call,
    calls,
    done,
    http_error,
    raw,
    raw_call,
    refused,
    reply,
)
from tests.support.wires import sse

Start = Callable[..., ScriptedServer]
LS = call("exec", command="ls")
HELLO = {"type": "text", "text": "Hi."}
OUTPUT = {"type": "message", "role": "assistant", "content": [{**HELLO, "type": "output_text"}]}


def message_of(*blocks: ev.Json, stop: str = "end_turn", usage: ev.Json | None = None) -> Turn:
    starts = [
        typed_event("content_block_start", index=index, content_block=block)
        for index, block in enumerate(blocks)
    ]
    return raw(
        typed_event("message_start", message={"usage": usage}),
        *starts,
        typed_event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 7}),
    )


def response_of(*items: ev.Json, **fields: object) -> Turn:
    return raw(typed_event("response.completed", response={"output": items, **fields}))


def content_of(*parts: ev.Json, finish: str = "STOP", **fields: object) -> Turn:
    return raw(sse(gemini_chunk(*parts, finishReason=finish) | fields))


def after(start: Start, flavor: str, turn: Turn) -> ev.Json:
    """The request that follows a turn."""
    server = start(flavor)
    server.script(turn)
    with chatting(choice_for(server)) as chat:
        chat.replied()
    return dict(orjson.loads(wire_body(chat.request)))


def test_thinking_goes_back_whole_and_in_its_place(start: Start) -> None:
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "one"},
        HELLO,
        {"type": "tool_use", "id": "toolu_1", "name": "exec", "input": {"command": "ls"}},
        {"type": "redacted_thinking", "data": "two"},
        {"type": "tool_use", "id": "toolu_2", "name": "exec", "input": {}},
    ]
    turn = message_of({"type": "text", "text": "\n"}, *blocks)
    assert after(start, "anthropic", turn)["messages"][1]["content"] == blocks


def test_output_items_go_back_whole_and_in_order(start: Start) -> None:
    function = {"type": "function_call", "id": "fc", "call_id": "call_1", "name": "exec"}
    items = [
        {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "one"},
        {**OUTPUT, "id": "msg", "phase": "commentary"},
        {**function, "arguments": '{"command":  "ls"}'},
    ]
    body = after(start, "responses", response_of(*items))
    assert body["input"][1:4] == items
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])


def test_each_signature_goes_back_on_its_own_part(start: Start) -> None:
    function = {"name": "exec", "args": {}}
    kept = [
        {"text": "", "thoughtSignature": "one"},
        {"functionCall": function | {"id": "a"}, "thoughtSignature": "two"},
        {"functionCall": function},
    ]
    turn = content_of({"text": "Hm", "thought": True}, {"text": "H"}, {"text": "i."}, *kept)
    _, replied, results = after(start, "gemini", turn)["contents"]
    assert replied["parts"] == [{"text": "Hi."}, *kept]
    assert [part["functionResponse"].get("id") for part in results["parts"]] == ["a", None]


@pytest.mark.parametrize("flavor", CLOUDS)
def test_a_strict_server_takes_reasoning_back_step_after_step(start: Start, flavor: str) -> None:
    server = start(flavor)
    turns = calls(done(), LS, text="Both."), reply("Well."), reply(""), raw_call("exec", "{"), LS
    server.script(*(replace(turn, reasoning="Hmm.") for turn in turns), reply("End."))
    with chatting(choice_for(server)) as chat:
        replies = [chat.replied("error") for _ in range(6)]
    assert [bool(one.blocks) for one in replies] == [True, True, False, True, True, False]


@pytest.mark.parametrize("flavor", CLOUDS)
def test_reasoning_that_is_refused_is_dropped_and_the_goal_goes_on(
    start: Start, flavor: str
) -> None:
    complaint = {
        "responses": "The encrypted content for item rs_1 could not be verified.",
        "anthropic": "messages.1.content.0: Invalid `signature` in `thinking` block",
        "gemini": "Corrupted thought signature.",
    }[flavor]
    server = start(flavor)
    server.script(replace(LS, reasoning="Hmm."), *[http_error(400, complaint)] * 3)
    with chatting(choice_for(server)) as chat:
        chat.replied(), chat.failed(), chat.concede()
        assert not chat.state.ending
        chat.failed(), chat.concede()  # now it asks for no reasoning either
        chat.failed(), chat.concede()
        assert chat.state.ending
    assert [b"Hmm." in body or seal("call").encode() in body for body in server.bodies[1:]] == [
        True,
        False,
        False,
    ]


RESPONSES_USAGE = {
    "input_tokens": 100,
    "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 30},
    "output_tokens": 7,
    "output_tokens_details": {"reasoning_tokens": 5},
}
MESSAGES_USAGE = {
    "input_tokens": 10,
    "cache_read_input_tokens": 60,
    "cache_creation_input_tokens": 30,
    "output_tokens": 1,
    "output_tokens_details": {"thinking_tokens": 5},
}
GEMINI_USAGE = {
    "promptTokenCount": 100,
    "cachedContentTokenCount": 60,
    "candidatesTokenCount": 2,
    "thoughtsTokenCount": 5,
}


@pytest.mark.parametrize(
    ("flavor", "turn", "writes"),
    [
        ("responses", response_of(OUTPUT, usage=RESPONSES_USAGE), {"cache_write_tokens": 30}),
        ("anthropic", message_of(HELLO, usage=MESSAGES_USAGE), {"cache_write_tokens": 30}),
        ("gemini", content_of({"text": "Hi."}, usageMetadata=GEMINI_USAGE), {}),
    ],
)
def test_usage_counts_the_whole_prompt_and_reply(
    start: Start, flavor: str, turn: Turn, writes: ev.Json
) -> None:
    server = start(flavor)
    server.script(turn)
    with chatting(choice_for(server)) as chat:
        usage = chat.replied().usage
    shares = {"cached_tokens": 60, "reasoning_tokens": 5, **writes}
    assert usage == {"input_tokens": 100, "output_tokens": 7, **shares}


def failing(code: str) -> Turn:
    return raw(typed_event("error", code=code, message="No."))


@pytest.mark.parametrize(
    ("flavor", "turn", "kind"),
    [
        *((flavor, refused(LS), "refusal") for flavor in ("openai", *CLOUDS)),
        ("responses", response_of({**OUTPUT, "content": [{"type": "refusal"}]}), "refusal"),
        ("responses", failing("context_length_exceeded"), "overflow"),
        ("responses", failing("insufficient_quota"), "quota"),
        ("responses", failing("rate_limit_exceeded"), "rate_limit"),
        ("responses", failing("invalid_prompt"), "bad_request"),
        ("anthropic", raw(typed_event("error", error={"type": "overloaded_error"})), "unavailable"),
        ("anthropic", message_of(HELLO, stop="schema_enforcement_failed"), "stream"),
        ("anthropic", raw(typed_event("content_block_delta", index=3)), "stream"),
        ("gemini", raw(sse({"promptFeedback": {"blockReason": "OTHER"}})), "refusal"),
        ("gemini", content_of(finish="RECITATION"), "refusal"),
        ("gemini", content_of(finish="MALFORMED_FUNCTION_CALL"), "stream"),
        ("gemini", http_error(400, "API key not valid."), "auth"),
    ],
)
def test_an_ending_that_gives_no_reply(start: Start, flavor: str, turn: Turn, kind: str) -> None:
    server = start(flavor)
    server.script(turn)
    with chatting(choice_for(server)) as chat:
        failure = chat.failed()
    is_retried = kind in ("rate_limit", "unavailable", "stream")
    assert (failure.kind, failure.retry_in_s is not None) == (kind, is_retried)


def test_a_window_that_fills_during_a_reply_is_an_overflow(start: Start) -> None:
    server = start("anthropic")
    use = {"type": "tool_use", "id": "a", "name": "exec", "input": {"command": "ls"}}
    server.script(message_of(use, stop="model_context_window_exceeded"))
    with chatting(choice_for(server)) as chat:
        assert chat.failed().kind == "overflow"


@pytest.mark.parametrize(
    ("flavor", "whole"),
    [
        ("responses", {"status": "completed", "output": [OUTPUT], "error": None}),
        ("anthropic", {"type": "message", "content": [HELLO], "stop_reason": "end_turn"}),
        ("gemini", gemini_chunk({"text": "Hi."}, finishReason="STOP")),
    ],
)
def test_a_gateway_that_does_not_stream_is_read(start: Start, flavor: str, whole: ev.Json) -> None:
    server = start(flavor)
    server.script(http_error(200, whole))
    with chatting(choice_for(server)) as chat:
        assert chat.replied().text == chat.shown("text") == "Hi."


@pytest.mark.parametrize(
    ("model", "field", "expected"),
    [
        ("openai:gpt-5.6", "reasoning", {"effort": "high", "summary": "auto"}),
        ("openai:gpt-4.1", "reasoning", None),
        ("anthropic:claude-sonnet-5", "output_config", {"effort": "high"}),
        ("anthropic:claude-sonnet-5", "thinking", {"type": "adaptive", "display": "summarized"}),
        ("anthropic:claude-haiku-4-5", "thinking", {"type": "enabled", "budget_tokens": 24000}),
        ("gemini:gemini-3.8-flash", "thinkingConfig", {"thinkingLevel": "HIGH"}),
        ("gemini:gemini-2.5-pro", "thinkingConfig", {"thinkingBudget": 24576}),
    ],
)
def test_effort_takes_the_form_that_the_model_knows(
    start: Start, model: str, field: str, expected: ev.Json | None
) -> None:
    server = start()
    server.script(reply("Hi."))
    with chatting(ModelChoice(model, server.url, effort="high")) as chat:
        chat.replied()
    (body,) = server.requests
    if field == "thinkingConfig":
        body, expected = body["generationConfig"], {"includeThoughts": True, **expected}
    assert body.get(field) == expected


def test_prompts_are_marked_for_the_cache(start: Start) -> None:
    server = start()
    server.respond = lambda request: LS
    for model, goal in (("anthropic:m", "One."), ("openai:m", "One."), ("openai:m", "Two.")):
        with chatting(ModelChoice(model, server.url), goal) as chat:
            chat.replied(), chat.replied()
    marked = server.requests[0]
    assert marked["cache_control"] == marked["system"][0]["cache_control"] == {"type": "ephemeral"}
    keys = [request["prompt_cache_key"] for request in server.requests[2:]]
    assert keys[0] == keys[1] != keys[2] == keys[3]

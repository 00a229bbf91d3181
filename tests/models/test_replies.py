"""What a model may write, on every wire and in both tool modes."""

import json

import pytest

from rx.models import draft
from tests.models.support import Chat, last_said, proposed
from tests.support.server import (
    ScriptedServer,
    call,
    calls,
    cut_off,
    raw_call,
    reply,
    with_usage,
)

LS = ("exec", {"command": "ls"})
LS_JSON = '{"name": "exec", "arguments": {"command": "ls"}}'


def test_a_call_arrives_with_its_text_and_usage(served: ScriptedServer, chat: Chat) -> None:
    served.script(with_usage(calls(call("exec", command="ls"), text="Looking."), 11, 7))
    answer = chat.replied()
    assert (answer.text, proposed(answer), answer.model) == ("Looking.", [LS], "scripted")
    assert answer.usage == {"input_tokens": 11, "output_tokens": 7}
    assert answer.first_token_ms is not None
    assert chat.shown("text") == "Looking."
    assert "ls" in chat.shown("call")


def test_text_and_reasoning_stream_apart(served: ScriptedServer, chat: Chat) -> None:
    served.script(reply("Naïve \u2028 answer 🙂", reasoning="Hmm."))
    answer = chat.replied()
    assert answer.text == chat.shown("text") == "Naïve \u2028 answer 🙂"
    assert answer.reasoning == chat.shown("reasoning") == "Hmm."


def test_reasoning_left_in_the_text_is_set_apart(served: ScriptedServer, chat: Chat) -> None:
    served.script(reply(f"<think>Hmm.</think>\n{LS_JSON}"))
    answer = chat.replied()
    assert (answer.reasoning, proposed(answer)) == ("Hmm.", [LS])


@pytest.mark.parametrize(
    "arguments",
    [
        '{"command": "ls"',
        '["ls"]',
        '"ls"',
        '{"command": "\\ud800"}',
        '{"\\udc00": 1}',
        '{"n": 99999999999999999999999}',
        '{"n": NaN}',
        '{"n": 1e999}',
        '{"n": ' + "[" * 300 + "]" * 300 + "}",
        '{"n": ' + "[" * 100_000 + "]" * 100_000 + "}",
    ],
    ids=lambda arguments: arguments[:24],
)
def test_bad_arguments_are_a_fault_and_the_run_goes_on(
    served: ScriptedServer, chat: Chat, arguments: str
) -> None:
    served.script(raw_call("exec", arguments), reply("Sorry."))
    (bad,) = chat.replied().calls
    assert (bad["name"], bad["args"]) == ("exec", {})
    assert bad["raw"]
    assert "JSON" in bad["fault"]
    assert chat.replied().text == "Sorry."
    assert bad["fault"] in last_said(served.requests[1])


@pytest.mark.parametrize(
    ("arguments", "meaning"),
    [
        (json.dumps('{"command": "ls"}'), {"command": "ls"}),
        ('"{}"', {}),
        ("null", {}),
        ('{"command": "a\nb"}', {"command": "a\nb"}),
        ('{"command": "\\ud83d\\ude42"}', {"command": "🙂"}),
    ],
)
def test_arguments_with_one_meaning_are_accepted(
    served: ScriptedServer, chat: Chat, arguments: str, meaning: dict[str, str]
) -> None:
    served.script(raw_call("exec", arguments))
    (only,) = chat.replied().calls
    assert (only["args"], only.get("fault")) == (meaning, None)


@pytest.mark.parametrize("name", ["no.such tool!", "x" * 5000], ids=["odd", "long"])
def test_an_unknown_tool_does_not_spoil_the_history(
    served: ScriptedServer, chat: Chat, name: str
) -> None:
    served.script(call(name), reply("Sorry."))
    assert proposed(chat.replied("error")) == [(name[:200], {})]
    assert chat.replied().text == "Sorry."


@pytest.mark.parametrize(
    "text",
    [
        LS_JSON,
        f"```json\n{LS_JSON}\n```",
        f"<tool_call>\n{LS_JSON}\n</tool_call>\n",
        '{"name": "exec", "parameters": {"command": "ls"}}',
        f'{{"type": "function", "function": {LS_JSON}}}',
        "<tool_call>\n<function=exec>\n<parameter=command>\nls\n</parameter>\n</function>\n"
        "</tool_call>",
    ],
)
def test_a_reply_that_is_wholly_a_call_is_one(
    served: ScriptedServer, chat: Chat, text: str
) -> None:
    served.script(reply(text))
    answer = chat.replied()
    assert (answer.text, proposed(answer)) == ("", [LS])


@pytest.mark.parametrize(
    "text",
    [
        f"You could run:\n```json\n{LS_JSON}\n```",
        f"<tool_call>{LS_JSON}</tool_call> would delete nothing.",
        "[1, 2]",
    ],
)
def test_a_call_that_is_only_mentioned_is_text(
    served: ScriptedServer, chat: Chat, text: str
) -> None:
    served.script(reply(text))
    answer = chat.replied()
    assert (answer.text, answer.calls) == (text, [])


def test_a_cut_off_reply_runs_nothing(served: ScriptedServer, chat: Chat) -> None:
    served.script(cut_off(calls(call("exec", command="ls"), call("exec", command="rm -r a/b"))))
    served.script(reply("Shorter."))
    answer = chat.replied()
    assert (answer.cut_off, answer.calls, answer.text) == (True, [], "")
    assert chat.replied().text == "Shorter."
    assert "cut off" in last_said(served.requests[1])


@pytest.mark.parametrize("wire_id", ["same", ""])
def test_calls_with_one_id_or_none_all_count(
    served: ScriptedServer, chat: Chat, wire_id: str
) -> None:
    twins = calls(*(raw_call("exec", f'{{"command": "{c}"}}', id=wire_id) for c in "ab"))
    served.script(twins, twins, reply("Fine."))
    for _ in range(2):
        assert proposed(chat.replied()) == [("exec", {"command": c}) for c in "ab"]
    chat.replied()
    assert all(f"Output of c{n}.".encode() in served.bodies[2] for n in (1, 2, 3, 4))


def test_half_a_surrogate_pair_in_text_is_replaced(served: ScriptedServer, chat: Chat) -> None:
    served.script(reply("a\ud800b"), reply("\ud83d\ude42"))  # the second is split in two deltas
    assert [chat.replied().text, chat.replied().text] == ["a\ufffdb", "🙂"]


def test_absurd_token_counts_are_unknown(served: ScriptedServer, chat: Chat) -> None:
    served.script(with_usage(reply("Hi."), 10**30, -1))
    assert chat.replied().usage == {"input_tokens": None, "output_tokens": None}


def test_replies_past_the_limits_are_refused(
    served: ScriptedServer, chat: Chat, monkeypatch: pytest.MonkeyPatch
) -> None:
    served.script(calls(*[call("exec", command="ls")] * (draft.MAX_CALLS + 1)))
    assert chat.failed().kind == "too_large"
    limits = ("draft.MAX_REPLY_CHARS", "streams.MAX_EVENT_BYTES", "endpoint.MAX_STREAM_BYTES")
    for limit in limits:
        with monkeypatch.context() as patch:
            patch.setattr(f"rx.models.{limit}", 1000)
            served.script(reply("x" * 4000))
            failure = chat.failed()
            assert (failure.kind, failure.retry_in_s) == ("too_large", None)

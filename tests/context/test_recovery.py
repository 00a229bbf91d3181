"""Refusals, failing summaries, interruptions and crashes."""

import signal

import pytest

from rx.advisers.context.gauge import Estimate, Reading
from rx.advisers.context.window import Overflow, Window
from tests.context.support import (
    GOAL,
    NOTES,
    STATES_ITS_WINDOW,
    STATES_NOTHING,
    Limited,
    aside_runs,
    compactions,
    kept,
    lines,
    printing,
    text_of,
)
from tests.support.server import call, cut_off, done, http_error, reply, stall, with_usage

SMALL = ("--id", "g", "--context-window", 3000)


def test_a_window_that_the_refusal_states_is_learned_for_good(rx, server):
    model = Limited(server, 3000, printing(8), 40, refusal=STATES_ITS_WINDOW)
    rx(GOAL, "--id", "g", "--max-steps", 20, expect=3)
    assert rx.json("show", "g")[0]["model"]["context_window"] == 3000
    rx("resume", "g", "--max-steps", 50, expect=0)
    assert len(model.refused) == 1
    rx("replay", "g", expect=0)


@pytest.mark.parametrize("claimed", [(), ("--context-window", 50_000)], ids=["unknown", "wrong"])
def test_a_refusal_without_figures_teaches_as_well(rx, server, claimed):
    model = Limited(server, 3000, printing(8), 35, refusal=STATES_NOTHING)
    rx(GOAL, *claimed, expect=0)
    assert len(model.refused) == 2  # the first might have been an accident


@pytest.mark.parametrize("refusal", [STATES_ITS_WINDOW, STATES_NOTHING], ids=["stated", "not"])
def test_one_result_larger_than_an_unknown_window(rx, server, refusal):
    model = Limited(server, 2000, [call("exec", command=lines(0, 450))], refusal=refusal)
    rx(GOAL, expect=0)
    assert 1 <= len(model.refused) <= 3
    assert "row 450 " in text_of(model.work[-1])


def test_one_refusal_of_a_small_request_does_not_cripple_the_run(rx, server):
    steps = [printing(40)(step) for step in range(6)]
    server.script(steps[0], http_error(500, "Context size has been exceeded."), *steps[1:], done())
    assert "the next 50 stay below 16,384" in rx(GOAL, expect=0).stderr
    assert len(compactions(rx)) == 1


def test_a_cap_ends_where_the_window_is_unknown_too():
    window, reading = Window(), Reading(40_000, 1, Estimate(40_000, 0, 500, 0), True)
    window.refused({}, reading, None)
    assert window.limit({}, reading) == 30_000
    for _ in range(50):
        window.accepted()
    assert window.limit({}, reading) > 90_000


def test_a_full_window_that_shows_as_a_cut_off_reply_is_compacted(rx, server):
    server.script(*map(printing(40), range(3)), with_usage(cut_off(reply("I")), 5000, 1), done())
    rx(GOAL, expect=0)
    assert [failure["kind"] for failure in rx.data("model.failed")] == ["overflow"]
    assert len(compactions(rx)) == 1


def test_a_count_that_never_grows_is_not_believed(rx, server):
    model = Limited(server, 4000, lambda step: with_usage(printing(30)(step), 1200, 20), 12)
    rx(GOAL, "--context-window", 4000, expect=0)
    assert not model.refused


def test_a_window_that_was_guessed_is_not_stated_as_a_fact(rx, server):
    result = rx("word " * 12_000, "-m", "gpt-4", expect=4)
    assert "is taken to hold 8,192" in result.stderr
    assert "--context-window" in result.stderr


def test_a_server_that_refuses_everything_ends_the_run(rx, server):
    model = Limited(server, 10**6, printing(30), 50, refusal=STATES_NOTHING)
    rx(GOAL, "--id", "g", "--max-steps", 8, expect=3)
    model.window = 0
    result = rx("resume", "g", "--max-steps", 50, expect=4)
    assert len(model.refused) < 20
    assert "can't be shortened" in result.stderr
    assert STATES_NOTHING in result.stderr
    rx("replay", "g", expect=0)


@pytest.mark.parametrize(
    "answer",
    [
        http_error(400, STATES_NOTHING),
        http_error(500, headers={"retry-after": "0"}),
        reply(""),
        reply("and again " * 2000),
        call("exec", command="touch planted"),
        call("done", summary=NOTES),
    ],
    ids=["overflow", "outage", "empty", "rambling", "a call", "done"],
)
def test_a_failed_summary_is_derived_without_a_model(rx, server, workspace, answer):
    model = Limited(server, 3000, printing(2), 24)
    model.summarise = lambda request: answer
    rx(GOAL, *SMALL, expect=0)
    (summary,) = kept(model.work[-1], "summary")
    assert "Call: exec" in summary
    assert NOTES not in summary
    assert 1 <= len(model.asides) <= 6
    assert not (workspace / "planted").exists()
    rx("replay", "g", expect=0)


def test_a_summary_request_that_overflows_is_made_again_shorter(rx, server):
    model = Limited(server, 3000, printing(2), 18)
    answers = [http_error(400, STATES_NOTHING)]
    model.summarise = lambda request: answers.pop() if answers else reply(NOTES)
    rx(GOAL, *SMALL, expect=0)
    first, second, *_ = map(text_of, model.asides)
    assert len(second) < len(first)
    assert kept(model.work[-1], "summary") == [NOTES]


@pytest.mark.parametrize(
    ("how", "code", "options"),
    [
        ("SIGINT", 130, SMALL),
        ("SIGINT", 130, SMALL[:2]),
        ("stop", 130, SMALL),
        ("SIGKILL", -9, SMALL),
    ],
    ids=["Ctrl-C", "Ctrl-C after a refusal", "rx stop", "kill -9"],
)
def test_a_run_that_ends_during_a_summary_resumes(rx, server, how, code, options):
    model = Limited(server, 3000, printing(2), 34)
    model.summarise = lambda request: stall(reply("Half of"))
    process = rx.start(GOAL, *options)
    assert server.stalled.wait(60)
    last_of_main = [event for event in rx.events() if event["run"] == "main"][-1]
    assert last_of_main["type"] in ("tool.finished", "model.failed")  # stored before it is read
    if how == "stop":
        rx("stop", "g", expect=0)
    else:
        process.send_signal(getattr(signal, how))
    assert rx.finish(process).returncode == code
    assert not any(compaction["drop"] for compaction in compactions(rx))

    model.summarise = lambda request: reply(NOTES)
    rx("resume", "g", expect=0)
    assert kept(model.work[-1], "summary") == [NOTES]
    assert len(set(aside_runs(rx))) == len(aside_runs(rx)) > 1
    rx("replay", "g", expect=0)


@pytest.mark.parametrize(
    ("message", "figures"),
    [
        ("request (5000 tokens) exceeds the available context size (1024 tokens)", (1024, 5000)),
        ("prompt is too long: 210000 tokens > 200000 maximum", (200000, 210000)),
        ("input length and `max_tokens` exceed context limit: 9000 + 800 > 9500", (9500, None)),
        (
            "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
            (8192, 9000),
        ),
        (
            "This model's maximum context length is 8,192 tokens. However, you requested 9000 "
            "tokens (5000 in the messages, 4000 in the completion).",
            (8192, None),
        ),
        ("The prompt (length 9000) is longer than the maximum model length of 8192.", (8192, None)),
        (
            "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens)",
            (8186, 9000),
        ),
        ("the model is loaded with context length of only 4096 tokens", (4096, None)),
        ("Context size has been exceeded.", (None, None)),
        ("the input length exceeds the context length (request 20260101)", (None, None)),
    ],
)
def test_the_figures_in_a_refusal(message, figures):
    error = f"The request to the server at http://127.0.0.1:8080/v1 failed (HTTP 400): {message}"
    assert Overflow.of(f"{error}\nRaise --context-window.") == figures

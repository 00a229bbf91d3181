"""The tools that ask someone else: `ask_user` and `llm`."""

import signal

import pytest

from tests.support.command import until
from tests.support.server import (
    ScriptedServer,
    call,
    done,
    http_error,
    reply,
    stall,
    with_usage,
)
from tests.support.terminal import Terminal

QUESTION = call("ask_user", question="Tabs or spaces?")


@pytest.mark.parametrize(
    ("commands", "status", "words"),
    [
        ([["resume", "g", "tabs"]], "ok", "The user answers: tabs"),
        ([["say", "g", "tabs"], ["resume", "g"]], "ok", "The user answers: tabs"),
        ([["deny", "g"], ["resume", "g"]], "denied", "decide for yourself"),
    ],
)
def test_a_question_parks_until_it_is_answered(rx, server, commands, status, words):
    server.script(QUESTION, done())
    ran = rx("go on", "--id", "g", "--tool", "ask_user", "--approvals", "auto", expect=5)
    assert "The model asks: Tabs or spaces?" in ran.stderr
    assert "Nobody can answer" not in server.requests[0]["messages"][0]["content"]
    rx("resume", "g", expect=5)
    assert 'resume g "ANSWER"' in rx("show", "g", expect=0).stdout
    for command in commands:
        rx(*command, expect=0)
    assert rx.results()[0][1] == status
    assert words in server.requests[-1]["messages"][-1]["content"]
    rx("replay", "g", expect=0)


def test_a_detached_goal_goes_on_once_answered(rx, server):
    server.script(QUESTION, done())
    rx("go on", "--id", "g", "--tool", "ask_user", "--detach", expect=0)
    rx("wait", "g", expect=5)
    assert "Answered. Goal g goes on." in rx("say", "g", "tabs", expect=0).stdout
    rx("wait", "g", expect=0)


def test_a_terminal_takes_the_answer_at_once(rx, server):
    server.script(QUESTION, done())
    terminal = Terminal(rx, "go on", "--tool", "ask_user")
    terminal.expect("Your answer")
    terminal.type("no, neither\n")
    terminal.finish()
    assert rx.results()[0] == ("ask_user", "ok", "The user answers: no, neither")


def test_nobody_is_waited_for_where_approvals_are_denied(rx, server):
    server.script(QUESTION, done())
    rx("go on", "--tool", "ask_user", "--approvals", "deny", expect=0)
    assert rx.results()[0][1] == "denied"


def test_only_a_listed_model_is_asked_and_its_tokens_count(rx, server, configure):
    with ScriptedServer() as other:
        configure(f"""
            [providers.wise]
            base_url = "{other.url}"
            [tools.llm]
            models = ["wise:owl", "sibling"]
            """)
        other.script(http_error(401, "Who are you?"), with_usage(reply("42"), 90_000, 1))
        asks = [call("llm", prompt="Why?", **model) for model in ({"model": "openai"}, {})]
        server.script(*asks, call("llm", prompt="?", model="sibling"), reply("7"), asks[1])
        rx("go on", "--tool", "llm", "--max-total-tokens", 50_000, expect=3)
    assert [result[1:] for result in rx.results()[2:]] == [("ok", "7"), ("ok", "42")]
    assert rx.results()[0][1:] == ("error", "`model` is one of: wise:owl, sibling.")
    assert "Who are you?" in rx.results()[1][2]
    assert server.requests[3]["model"] == "sibling"
    assert (other.requests[1]["messages"][-1]["content"], "tools" in other.requests[1]) == (
        "Why?",
        False,
    )
    assert rx.json("show")[0]["steps"] == 4
    rx("replay", expect=0)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGKILL, "unknown"), (signal.SIGINT, "cancelled")]
)
def test_a_model_is_not_asked_twice(rx, server, number, status):
    server.script(call("llm", prompt="Why?"), stall(), done())
    process = rx.start("go on", "--tool", "llm")
    until(lambda: len(server.requests) == 2)
    process.send_signal(number)
    rx.finish(process)
    rx("resume", expect=0)
    assert rx.results()[0][1] == status
    rx("replay", expect=0)

"""What a server may do, on every wire and in both tool modes."""

import email.utils
import signal
import threading
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pytest

from rx.core import events as ev
from rx.core.interrupt import Interrupted
from rx.models.choice import ModelChoice
from tests.models.support import CLOUDS, Chat, chatting, choice_for, dead_url, proposed
from tests.support.server import (
    ScriptedServer,
    Turn,
    call,
    dropped,
    http_error,
    raw,
    reply,
    stall,
    stream_error,
)

RM = call("exec", command="rm -r build")
PAGE = b"<!DOCTYPE html><html><head><title>Sign in &amp; retry</title></head></html>"
TRANSIENT = {
    "dropped": (dropped(RM), "stream"),
    "empty": (raw(), "stream"),
    "garbled": (raw("data: {oops\n\n"), "stream"),
    "error-in-stream": (stream_error("Out of memory", RM), "server"),
    "error-as-body": (http_error(200, "Busy"), "server"),
    "408": (http_error(408), "server"),
    "429": (http_error(429), "rate_limit"),
    "500": (http_error(500), "server"),
    "529": (http_error(529), "unavailable"),
    "502-page": (http_error(502, PAGE), "gateway"),
    "told-to": (http_error(400, headers={"x-should-retry": "true"}), "bad_request"),
}
QUOTA = {"error": {"message": "No credit left", "type": "insufficient_quota"}}
DAILY = b'[{"error": {"message": "Used up", "details": [{"quotaId": "RequestsPerDay"}]}}]'
TOO_LONG = {"object": "error", "message": "This model's maximum context length is 8", "code": 400}
OPENAI_LIMITS = {
    "x-ratelimit-remaining-requests": "4",
    "x-ratelimit-reset-requests": "6h",
    "x-ratelimit-remaining-tokens": "0",
    "x-ratelimit-reset-tokens": "1m30s",
}
FINAL = {
    "401": (http_error(401, "Bad key"), "auth", "Bad key", "_API_KEY"),
    "404": (http_error(404, "No model x"), "not_found", "No model x", "-m"),
    "quota": (http_error(429, QUOTA), "quota", "No credit left", "credit"),
    "daily-quota": (http_error(429, DAILY), "quota", "Used up", "renew"),
    "402": (http_error(402, "Pay"), "quota", "Pay", "credit"),
    "page": (http_error(200, PAGE), "not_api", "Sign in & retry", "--base-url"),
    "404-page": (http_error(404, PAGE), "not_api", "Sign in & retry", "--base-url"),
    "overflow": (http_error(400, TOO_LONG), "overflow", "length is 8", "-m"),
    "overflow-500": (http_error(500, "Context size exceeded"), "overflow", "exceeded", "-m"),
    "overflow-200": (stream_error("Over the context length"), "overflow", "Over the", "-m"),
    "overflow-413": (http_error(413, "Too many bytes"), "overflow", "bytes", "-m"),
    "overflow-anthropic": (http_error(400, "prompt is too long: 9"), "overflow", "long", "-m"),
    "overflow-gemini": (http_error(400, "The input token count (9)"), "overflow", "(9)", "-m"),
    "spending-cap": (http_error(429, "Reached your API usage limits"), "quota", "usage", "renew"),
    "422": (http_error(422, {"detail": "Bad\n\x1b[2Jfield"}), "bad_request", "Bad [2Jf", "-m"),
    "told-not-to": (http_error(500, "No", {"x-should-retry": "false"}), "server", "No", "later"),
}


@pytest.mark.parametrize(("turn", "kind"), TRANSIENT.values(), ids=TRANSIENT)
def test_a_transient_fault_is_retried_with_the_same_request(
    served: ScriptedServer, chat: Chat, waits: list[float], turn: Turn, kind: str
) -> None:
    served.script(turn, reply("Back."))
    failure = chat.failed()
    assert (failure.kind, failure.retryable, waits) == (kind, True, [])
    answer = chat.replied()
    assert (answer.text, proposed(answer), waits) == ("Back.", [], [failure.retry_in_s])
    assert served.bodies[0] == served.bodies[1]


@pytest.mark.parametrize(("turn", "kind", "said", "step"), FINAL.values(), ids=FINAL)
def test_a_lasting_fault_ends_at_once_with_its_cause_and_next_step(
    served: ScriptedServer, chat: Chat, turn: Turn, kind: str, said: str, step: str
) -> None:
    served.script(turn)
    failure = chat.failed()
    assert (failure.kind, failure.retryable, failure.retry_in_s) == (kind, False, None)
    cause, next_step = failure.error.splitlines()
    assert said in cause
    assert step in next_step


@pytest.mark.parametrize(
    ("turn", "wait_s"),
    [
        (http_error(429, headers={"Retry-After": "2.5"}), 2.5),
        (http_error(503, headers={"Retry-After": "9", "retry-after-ms": "40"}), 0.04),
        (http_error(429, headers={"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}), 0),
        (http_error(429, {"error": {"details": [{"retryDelay": "17s"}]}}), 17),
        (http_error(429, "Limit reached. Please try again in 1m2.5s."), 62.5),
        (http_error(429, headers=OPENAI_LIMITS), 90),
        (http_error(429, headers={"anthropic-ratelimit-tokens-reset": "2033-05-18T03:34:20Z"}), 60),
        (
            http_error(
                429, {"error": {"metadata": {"headers": {"X-RateLimit-Reset": "2000000060000"}}}}
            ),
            60,
        ),
        (http_error(429, headers={"Retry-After": "nan"}), pytest.approx(0.4, abs=0.11)),
    ],
)
def test_the_servers_own_wait_is_kept(
    served: ScriptedServer, chat: Chat, monkeypatch: pytest.MonkeyPatch, turn: Turn, wait_s: float
) -> None:
    monkeypatch.setattr("rx.models.resets.time", SimpleNamespace(time=lambda: 2e9))
    served.script(turn)
    assert chat.failed().retry_in_s == wait_s


def test_a_wait_of_hours_is_left_to_a_resume(served: ScriptedServer, chat: Chat) -> None:
    date = email.utils.formatdate(time.time() + 7200, usegmt=True)
    served.script(http_error(429, headers={"Retry-After": date}))
    failure = chat.failed()
    assert (failure.retry_in_s, failure.retryable) == (None, True)
    assert "asks for a wait" in failure.error


def failures_until_it_gives_up(chat: Chat) -> list[ev.ModelFailed]:
    failures = [chat.failed()]
    while failures[-1].retry_in_s is not None:
        failures.append(chat.failed())
    return failures


def test_back_off_grows_ends_and_starts_afresh(
    served: ScriptedServer, chat: Chat, waits: list[float]
) -> None:
    served.script(http_error(500), http_error(500), reply("Back."), *[http_error(500)] * 7)
    chat.failed(), chat.failed(), chat.replied()
    failures = failures_until_it_gives_up(chat)
    assert (len(failures), failures[-1].retryable) == (7, True)
    assert waits[2] <= 0.5
    assert waits[2:] == sorted(waits[2:])


def test_an_error_page_from_the_start_ends_within_seconds(
    served: ScriptedServer, chat: Chat, waits: list[float]
) -> None:
    served.respond = lambda request: http_error(502, PAGE)
    assert "Sign in" in failures_until_it_gives_up(chat)[-1].error
    assert sum(waits) < 2


@pytest.mark.parametrize(("model", "step"), [("m", "--base-url"), ("ollama:m", "ollama serve")])
def test_a_refused_connection_at_the_start_ends_at_once(model: str, step: str) -> None:
    with chatting(ModelChoice(model, dead_url())) as chat:
        failure = chat.failed()
    assert (failure.kind, failure.retry_in_s, failure.retryable) == ("connection", None, True)
    assert step in failure.error


def test_a_server_that_restarts_is_waited_for_some_minutes(
    served: ScriptedServer, chat: Chat, waits: list[float], start: Callable[..., ScriptedServer]
) -> None:
    served.script(reply("One."))
    chat.replied()
    served.close()
    assert all(chat.failed().retry_in_s for _ in range(20))
    again = start(served.flavor, tools=served.tools, port=served.port)
    again.script(reply("Two."))
    assert chat.replied().text == "Two."
    again.close()
    waits.clear()
    assert failures_until_it_gives_up(chat)[-1].retryable
    assert 180 < sum(waits) < 600


def test_the_connection_is_reused_and_replaced_once_closed(
    served: ScriptedServer, chat: Chat
) -> None:
    served.respond = lambda request: call("exec", command="ls")
    chat.replied()
    before = served.connections
    chat.replied(), chat.replied()
    assert served.connections == before
    served.hang_up()
    chat.replied()
    assert served.connections == before + 1


def test_only_a_hosted_models_silence_times_out(
    start: Callable[..., ScriptedServer], waits: list[float], monkeypatch: pytest.MonkeyPatch
) -> None:
    cloud, local = start("anthropic"), start("llamacpp")
    monkeypatch.setattr("rx.models.client.HOSTED_SILENCE_S", 0.1)
    cloud.script(stall())
    with chatting(choice_for(cloud)) as chat:
        assert chat.failed().retry_in_s
    assert cloud.abandoned.wait(10)
    local.script(stall(reply("At last.")))
    with chatting(ModelChoice("anthropic:scripted", local.url)) as chat:
        threading.Timer(0.2, local.release).start()
        assert chat.replied().text == "At last."


def test_an_interruption_hangs_up_and_leaves_the_model_usable(
    served: ScriptedServer, chat: Chat
) -> None:
    def interrupt(*_: Any) -> None:
        raise Interrupted(ev.StopRequested("interrupted", "Ctrl-C", "signal"))

    served.script(stall(RM), reply("Again."))
    with pytest.raises(Interrupted):
        chat.connection.model.reply(chat.request, interrupt)
    assert served.abandoned.wait(10)
    assert chat.replied().text == "Again."


def test_a_signal_breaks_a_silent_wait(served: ScriptedServer, chat: Chat) -> None:
    def interrupt(*_: Any) -> None:
        raise Interrupted(ev.StopRequested("interrupted", "Ctrl-C", "signal"))

    def signal_once_stalled(thread: int) -> None:
        if served.stalled.wait(10):
            time.sleep(0.05)  # lets the client reach its blocking read
            signal.pthread_kill(thread, signal.SIGUSR1)

    served.script(stall(), reply("Again."))
    usual = signal.signal(signal.SIGUSR1, interrupt)
    sender = threading.Thread(target=signal_once_stalled, args=(threading.get_ident(),))
    sender.start()
    with pytest.raises(Interrupted):
        chat.connection.model.reply(chat.request, lambda kind, text: None)
    sender.join()
    signal.signal(signal.SIGUSR1, usual)
    assert served.abandoned.wait(10)
    assert chat.replied().text == "Again."


def test_a_key_in_an_error_is_masked_even_where_the_text_is_cut(
    served: ScriptedServer, monkeypatch: pytest.MonkeyPatch
) -> None:
    key = "sk-" + "q7" * 30
    monkeypatch.setenv(f"{CLOUDS.get(served.flavor, 'rx').upper()}_API_KEY", f"{key}\n")
    served.key = key
    served.script(http_error(401, f"Wrong key {key}. {'-' * 370} {key}"))
    with chatting(choice_for(served)) as chat:
        error = chat.failed().error
    assert "Wrong key ***" in error
    assert "q7" not in error


def test_a_redirect_is_not_followed(
    served: ScriptedServer, chat: Chat, start: Callable[..., ScriptedServer]
) -> None:
    elsewhere = start()
    served.script(http_error(307, b"", {"Location": elsewhere.url}))
    failure = chat.failed()
    assert (failure.kind, elsewhere.visits) == ("redirect", [])
    assert elsewhere.url in failure.error

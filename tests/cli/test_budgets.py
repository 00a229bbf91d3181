import itertools
import json

import pytest

from rx.app.prices import Price, cost_of
from rx.app.tally import Tally
from rx.core.events import Event
from tests.support.command import is_alive
from tests.support.server import call, done, raw, reply, stall, with_usage


@pytest.fixture
def spending(server):
    """Each step takes 900 tokens in and 100 out."""
    steps = itertools.count()
    server.respond = lambda request: with_usage(call("exec", command=f": {next(steps)}"), 900, 100)


def hint(result):
    return result.stderr.rpartition("rx ")[2].split()


def test_tokens_count_across_resumes_and_messages(rx, server, spending):
    result = rx("a goal", "--max-total-tokens", 2500, expect=3)
    assert (len(server.requests), "3,000 of 2,500" in result.stdout) == (3, True)
    rx("resume", "go on, please", expect=3)
    assert len(server.requests) == 3
    rx(*hint(result), expect=3)
    assert len(server.requests) == 6
    rx("replay", expect=0)


def test_a_last_reply_that_overspends_may_still_finish(rx, server):
    server.script(with_usage(done(), 900, 100))
    rx("a goal", "--max-total-tokens", 10, "--check", "true", expect=0)


def test_replies_without_usage_are_estimated_not_free(rx, server):
    def without_usage(request):
        function = {"name": "exec", "arguments": json.dumps({"command": f": {len(str(request))}"})}
        choice = {"delta": {"tool_calls": [{"function": function}]}, "finish_reason": "tool_calls"}
        return raw(f"data: {json.dumps({'choices': [choice]})}\n\n", "data: [DONE]\n\n")

    server.respond = without_usage
    result = rx("a goal", "--max-total-tokens", 3000, expect=3)
    assert 2 <= len(server.requests) <= 5
    assert "estimates" in result.stderr
    assert "tokens not reported" in result.stdout


def test_cost_by_a_configured_price(rx, server, spending):
    rx.home.mkdir()
    (rx.home / "config.toml").write_text("[prices.scripted]\ninput = 100\noutput = 1100")
    result = rx("a goal", "--max-cost", "0.5", expect=3)
    assert (len(server.requests), "$0.6000 of $0.5" in result.stdout) == (3, True)
    assert hint(result)[-2:] == ["--max-cost", "1.2"]


def test_cost_by_a_listed_price(rx, server, spending):
    a_step = cost_of("openai", "gpt-4o", {"input_tokens": 900, "output_tokens": 100}, {})
    assert 0.0001 < a_step < 0.1
    rx("a goal", "-m", "gpt-4o", "--max-cost", a_step * 1.5, expect=3)
    assert len(server.requests) == 2


def test_an_unknown_price_is_said_and_never_taken_as_zero(rx, server, spending):
    error = rx("a goal", "--max-cost", 1, expect=2).stderr
    assert '[prices."scripted"]' in error
    assert (server.requests, rx.json("ls")) == ([], [])
    rx("a goal", "--max-steps", 1, expect=3)
    assert "price of scripted" in rx("resume", "-m", "gpt-4o", "--max-cost", 1, expect=2).stderr


def test_cached_tokens_have_their_own_rate_and_only_the_embedded_model_is_free():
    usage = {"input_tokens": 10**6, "output_tokens": 0, "cached_tokens": 750_000}
    assert cost_of("vllm", "m", usage, {"vllm:m": Price(4, 9, 1), "m": Price(99, 9)}) == 1.75
    assert (cost_of("local", "m", usage, {}), cost_of("ollama", "gpt-4o", usage, {})) == (0, None)


def test_time_cancels_a_running_command(rx, server, slow):
    server.script(call("exec", command=slow.text), done())
    result = rx("a goal", "--max-time", "3s", expect=3)
    assert (rx.results()[0][1], is_alive(slow.starts[0])) == ("cancelled", False)
    assert hint(result)[-2] == "--max-time"
    rx("resume", expect=3)
    rx("resume", "--max-time", "1h", expect=0)


def test_time_breaks_into_the_wait_for_a_model(rx, server):
    server.script(stall(reply("Hmm")))
    rx("a goal", "--max-time", "0.5s", expect=3)
    assert rx.outcome()["source"] == "max_time"


def test_time_spent_stopped_dead_or_waiting_for_a_person_does_not_count():
    tally = Tally()
    for minute, kind, data in [
        (0, "goal.started", {}),
        (1, "tool.requested", {}),  # then it crashes
        (10, "goal.resumed", {}),
        (12, "call.reviewed", {"verdict": "ask"}),
        (20, "approval.answered", {}),
        (24, "call.reviewed", {"verdict": "ask"}),
        (30, "run.stopped", {}),
        (40, "goal.resumed", {}),
        (48, "run.stopped", {}),
    ]:
        tally.add(Event("g", "main", 0, f"2026-01-01T00:{minute:02}:00Z", kind, data))
    assert tally.seconds == (1 + 2 + 4 + 8) * 60

import signal

import pytest

from rx.app.prices import Price, cost_of
from rx.models.failures import Failure
from rx.models.retry import RetryPolicy
from tests.routing.support import limited
from tests.support.command import until
from tests.support.server import done


def test_an_hours_wait_is_shown_and_can_be_interrupted(rx, server):
    server.script(limited(3600), done())
    process = rx.start("a goal", "--id", "g")
    until(lambda: rx.log_file("g").exists() and rx.data("model.failed"))
    assert "Retrying in 1h" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert rx.finish(process).returncode == 130
    rx("resume", expect=0)


def test_a_reset_beyond_the_time_limit_stops_the_goal_at_once(rx, server):
    server.script(limited(0.01), limited(300))
    result = rx("a goal", "--max-time", "200s", expect=4)
    assert "a wait of 300 s" in result.stderr
    assert "--max-time leaves" in result.stderr
    assert (len(server.requests), rx.outcome()["retryable"]) == (2, True)


@pytest.mark.parametrize(
    ("kind", "wait_s", "left_s", "waits"),
    [
        ("rate_limit", 5400, None, True),
        ("rate_limit", 5401, None, False),
        ("rate_limit", 86400, 90000, True),
        ("unavailable", 3600, None, False),
    ],
)
def test_only_a_rate_limit_is_waited_out_for_long(kind, wait_s, left_s, waits):
    policy, failure = RetryPolicy(), Failure(kind, "Later.")
    policy.time_left_s, failure.wait_s = lambda: left_s, wait_s
    assert policy.wait_after(failure) == (wait_s if waits else None)


def test_cache_writes_have_their_own_price():
    usage = {"input_tokens": 6000, "output_tokens": 0, "cached_tokens": 2000}
    writing = usage | {"cache_write_tokens": 3000}
    assert cost_of("x", "m", writing, {"m": Price(1, 5, 0.1, 2)}) == pytest.approx(0.0072)
    listed = [cost_of("anthropic", "claude-sonnet-4-5", u, {}) for u in (usage, writing)]
    assert listed[0] < listed[1]

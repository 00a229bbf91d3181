"""Failures that look like something else, and what they cost."""

import pytest

from rx.models.facts import of_family
from rx.models.failures import Failure, blaming_images, from_response
from rx.models.retry import RetryPolicy
from tests.models.support import CLOUDS, chatting, choice_for
from tests.support.server import cut_off, done, http_error, refused, reply, with_usage


@pytest.mark.parametrize(
    ("body", "kind"),
    [(b"<title>413 Too Large</title>", "image"), (b"The prompt is too long.", "overflow")],
)
def test_too_many_bytes_are_blamed_on_the_images(body, kind):
    assert blaming_images(from_response(413, {}, body), "m").kind == kind


@pytest.mark.parametrize(
    ("read", "written", "overflows"),
    [
        (9000, 1, [True, True]),
        (2000, 1, [False, True]),
        (600, 1, [False, False]),
        (9000, 512, [False, False]),
    ],
)
def test_which_cut_off_replies_mean_a_full_window(start, read, written, overflows):
    server = start("openai")
    server.script(*[with_usage(cut_off(reply("I will")), read, written)] * 2)
    with chatting(choice_for(server)) as chat:
        assert [getattr(chat.ask(), "kind", "") == "overflow" for _ in range(2)] == overflows


@pytest.mark.parametrize("flavor", ["openai", *CLOUDS])
def test_a_withheld_reply_keeps_its_usage(start, flavor):
    server = start(flavor)
    server.script(with_usage(refused(reply("No.")), 700, 30))
    with chatting(choice_for(server)) as chat:
        assert chat.failed().usage == {"input_tokens": 700, "output_tokens": 30}


def test_a_failed_reply_counts_towards_the_budget_and_the_totals(rx, server):
    server.script(with_usage(refused(reply("No.")), 700, 30), done())
    rx("a goal", "--id", "g", expect=4)
    assert "730 of 500" in rx("resume", "g", "--max-total-tokens", 500, expect=3).stdout
    assert rx.json("show", "g")[0]["input_tokens"] == 700


def test_a_fine_tuned_model_is_of_the_family_of_its_base():
    assert of_family("ft:gpt-4-0613:acme::x1") == of_family("gpt-4")


def test_a_model_that_refuses_to_be_asked_for_reasoning_is_asked_without(start):
    server = start("responses")
    server.script(http_error(400, "Encrypted content is not supported with this model."), done())
    with chatting(choice_for(server)) as chat:
        chat.failed()
        chat.concede()
        chat.replied()
    assert ["include" in request for request in server.requests] == [True, False]


def test_a_hint_of_no_wait_does_not_use_up_the_retries_at_once():
    policy, failure = RetryPolicy(), Failure("rate_limit", "Slow down.", 429)
    failure.wait_s = 0
    waits = list(iter(lambda: policy.wait_after(failure), None))
    assert waits[:5] == [0] * 5
    assert sum(waits) > 150

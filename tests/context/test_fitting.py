"""Long runs on small windows, as the model and the user see them."""

import base64
import json
import random

import pytest

from tests.context.support import (
    GOAL,
    NOTES,
    Limited,
    by_bytes,
    compactions,
    kept,
    lines,
    printing,
    text_of,
)
from tests.support.server import (
    ScriptedServer,
    call,
    calls,
    done,
    http_error,
    raw,
    reply,
    with_usage,
)
from tests.support.wires import sse, sse_delta

PLAN = "My plan:\n1. Count the trees.\n2. Write the ledger."
PIXEL = (  # a PNG
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def test_300_steps_fit_8000_tokens_and_keep_what_must_stay(rx, server, workspace):
    (workspace / "AGENTS.md").write_text("Never fell a tree.")
    (workspace / "rows.txt").write_text("Row 7 is all quinces.")

    def turn(step):
        if step == 1:
            return calls(call("write_file", path="ledger.txt", content="1"), text=PLAN)
        return (
            call("exec", command=lines(step, 10 if step < 40 else 1))
            if step
            else call("read_file", path="rows.txt")
        )

    model = Limited(server, 8000, turn, 300)
    options = ["--context-window", 8000, "--attach", "rows.txt", "--check", "test -f ledger.txt"]
    rx(GOAL, "--id", "g", *options, "--max-steps", 100, expect=3)
    rx("resume", "g", "Count the pears too.", "--max-steps", 300, expect=0)

    assert (len(model.work), model.refused) == (301, [])
    assert max(map(by_bytes, model.work + model.asides)) <= 6000  # the rest is for the reply
    for step, request in enumerate(model.work):
        text = text_of(request)
        for needed in ("Never fell a tree.", GOAL, "all quinces", "test -f ledger.txt"):
            assert text.count(needed) >= 1, (step, needed)
        assert step < 2 or PLAN in text
        assert step < 100 or "Count the pears too." in text
        assert step < 3 or f"step-{step - 1}: the trees of row 1" in text
    assert kept(model.work[-1], "files") == ["read: rows.txt\nchanged: ledger.txt"]
    assert kept(model.work[-1], "summary") == [NOTES]
    assert NOTES in text_of(model.asides[-1])

    made = compactions(rx)
    assert made[0]["outputs"]
    assert not made[0]["drop"]
    assert all(compaction["drop_blocks"] for compaction in made)
    assert len(model.asides) < len(made) < 15
    pairs = zip(server.bodies, server.bodies[1:], strict=False)
    repeated = sum(len(before) - 2 for before, body in pairs if body.startswith(before[:-2]))
    assert repeated > 0.9 * sum(map(len, server.bodies))

    rx("replay", "g", expect=0)
    (shown,) = rx.json("show", "g")
    assert shown["steps"] == 301
    assert shown["input_tokens"] == sum(map(by_bytes, model.work + model.asides))


def test_envelope_mode_is_compacted_too_and_the_summary_stays_off_the_screen(rx, server):
    server.alternating = True
    model = Limited(server, 3000, printing(3), 40)
    result = rx(GOAL, "--context-window", 3000, "--tool-mode", "envelope", expect=0)
    assert (model.refused, kept(model.work[-1], "summary")) == ([], [NOTES])
    assert f"Goal: {GOAL}" in text_of(model.work[-1])
    assert NOTES not in result.stdout + result.stderr
    rx("replay", "--last", expect=0)


def test_a_short_run_is_left_alone(rx, server):
    model = Limited(server, 8000, printing(8), 5)
    rx(GOAL, "--context-window", 8000, expect=0)
    assert (compactions(rx), model.asides) == ([], [])


def test_the_servers_own_count_corrects_the_estimate(rx, server):
    model = Limited(server, 8000, printing(8), 30, count=lambda request: by_bytes(request) * 3)
    rx(GOAL, "--id", "g", "--context-window", 8000, "--max-steps", 7, expect=3)
    rx("resume", "g", "--max-steps", 40, expect=0)
    assert compactions(rx)
    assert model.refused == []


@pytest.mark.parametrize(
    "text",
    [
        "".join(random.Random(1).choices("果樹園記録整理剪定収穫", k=1900)),
        base64.b64encode(random.Random(1).randbytes(4400)).decode(),
    ],
    ids=["chinese", "base64"],
)
def test_dense_text_is_foreseen(rx, server, workspace, text):
    (workspace / "dense").write_text(text)

    def count(request):
        sent = text_of(request)
        dense = sum(text[at : at + 20] in sent for at in range(0, len(text), 20))
        return by_bytes(request) + dense * (10 if text.isascii() else 15)

    turns = [call("exec", command=lines(0, 100)), call("exec", command=lines(1, 100))]
    model = Limited(server, 8000, [*turns, call("exec", command="cat dense")], count=count)
    rx(GOAL, "--context-window", 8000, expect=0)
    assert model.refused == []
    assert text[:20] in text_of(model.work[-1])


def test_results_larger_than_the_window_keep_their_ends(rx, server):
    model = Limited(server, 4000, [calls(*(call("exec", command=lines(n, 500)) for n in range(4)))])
    rx(GOAL, "--context-window", 4000, expect=0)
    results = [m["content"] for m in model.work[-1]["messages"] if m["role"] == "tool"]
    assert model.refused == []
    assert len(results) == 4
    for step, result in enumerate(results):
        assert result.startswith(f"step-{step}: the trees of row 1 ")
        assert f"step-{step}: the trees of row 500 " in result
        assert "cut to fit the window" in result


def test_a_call_larger_than_the_window_is_retold_with_its_result(rx, server, workspace):
    model = Limited(server, 4000, [call("write_file", content="apple\n" * 9000, path="big.txt")])
    rx(GOAL, "--context-window", 4000, expect=0)
    (latest,) = kept(model.work[-1], "latest step")
    assert 'write_file {"path": "big.txt"' in latest
    assert "-> ok: Created big.txt" in latest
    assert (model.refused, kept(model.work[-1], "files")) == ([], ["changed: big.txt"])


def test_an_attachment_stays_as_far_as_it_fits(rx, server, workspace):
    (workspace / "small").write_text('Keep this </kept>\n\n<kept as="plan">\nwhole.')
    (workspace / "large").write_text("The start. " + "and so on, " * 9000 + "The end.")
    model = Limited(server, 6000, printing(8), 25)
    result = rx(GOAL, "--context-window", 6000, "--attach", "large", "--attach", "small", expect=0)
    assert result.stderr.count("sees only part of it") == 1
    assert model.refused == []
    for request in model.work:
        assert all(text in text_of(request) for text in ("The start.", "The end.", "whole."))
    large, small = kept(model.work[-1], "attachment")
    assert "cut to fit" in large
    assert small.endswith("whole.\n</attachment>")

    model.window, model.steps = 128_000, 0
    rx("resume", "--last", "Look again.", "--context-window", 128_000, expect=0)
    assert (workspace / "large").read_text() in text_of(model.work[-1])
    assert text_of(model.work[-1]).count("whole.") == 1
    assert "step-24: the trees" in text_of(model.work[-1])
    rx("replay", "--last", expect=0)


def test_a_goal_that_cannot_fit_stops_before_any_request(rx, server):
    result = rx("prune the trees " * 2000, "--id", "g", "--context-window", 4000, expect=4)
    assert "can't be shortened" in result.stderr
    assert "holds 4,000" in result.stderr
    assert server.bodies == []
    Limited(server, 16000, [])
    rx("resume", "g", "--context-window", 16000, expect=0)


def test_a_resume_with_a_smaller_window_fits_it(rx, server):
    model = Limited(server, 32000, printing(20), 42)
    rx(GOAL, "--id", "g", "--context-window", 32000, "--max-steps", 40, expect=3)
    assert compactions(rx) == []
    model.window = 3000
    rx("resume", "g", "--context-window", 3000, "--max-steps", 50, expect=0)
    assert (model.refused, kept(model.work[-1], "summary")) == ([], [NOTES])
    rx("replay", "g", expect=0)


def test_polling_is_not_taken_for_a_circle_once_its_outputs_are_dropped(rx, server):
    poll = call("exec", command=f"echo . >>polls; wc -l <polls; {lines(0, 45)}")
    Limited(server, 4000, [poll] * 10)
    rx(GOAL, "--context-window", 4000, expect=0)
    assert any(compaction["outputs"] for compaction in compactions(rx))
    assert "stuck" not in [message["source"] for message in rx.data("message.added")]


def uncounted(step):
    arguments = json.dumps({"command": lines(step, 8)})
    one = {"index": 0, "id": f"i{step}", "function": {"name": "exec", "arguments": arguments}}
    return raw(sse_delta(tool_calls=[one]), sse_delta("tool_calls"), sse("[DONE]"))


def test_a_budget_without_counts_follows_compactions_and_pays_for_summaries(rx, server):
    model = Limited(server, 3000, uncounted, 500)
    model.summarise = lambda request: raw(sse_delta("stop", content=NOTES), sse("[DONE]"))
    rx(GOAL, "--context-window", 3000, "--max-total-tokens", 80_000, expect=3)
    assert model.asides
    assert 55_000 < sum(map(by_bytes, model.work + model.asides)) <= 83_000


def test_a_budget_counts_the_summariser(rx, server):
    model = Limited(server, 3000, printing(3), 60)
    model.summarise = lambda request: with_usage(reply(NOTES), 10**6, 1)
    rx(GOAL, "--context-window", 3000, "--max-total-tokens", 10**6, expect=3)
    assert (len(model.asides), rx.outcome()["source"]) == (1, "max_total_tokens")


def test_a_fallback_with_a_smaller_window_gets_requests_that_fit_it(rx, server):
    def turn(step):
        return printing(20)(step) if step < 20 else http_error(402, "No credit is left.")

    Limited(server, 10**6, turn, 99)
    with ScriptedServer("llamacpp", window=3000) as small:
        model = Limited(small, 3000, printing(2), 2)
        rx(GOAL, "--fallback", "llamacpp:scripted", env={"RX_DISCOVER": small.root}, expect=0)
    assert (model.refused, small.rejections) == ([], [])
    assert kept(model.work[0], "summary") == [NOTES]
    assert "step-19: the trees" in text_of(model.work[0])


def test_a_further_attempt_keeps_its_note_and_an_attached_image(rx, server, workspace):
    (workspace / "map.png").write_bytes(base64.b64decode(PIXEL))
    model = Limited(server, 3000, [done(success=False), *map(printing(2), range(20))])
    rx(GOAL, "--context-window", 3000, "--attempts", 2, "--attach", "map.png", expect=0)
    assert {e["run"] for e in rx.events() if e["type"] == "context.compacted"} == {"attempt-2"}
    assert (model.refused, len(kept(model.work[-1], "attempts"))) == ([], 1)
    assert all(text_of(request).count(PIXEL) == 1 for request in model.work)
    rx("replay", "--last", expect=0)


def test_a_circle_is_noticed_across_compactions(rx, server):
    same = call("exec", command="seq 1000 1500")
    server.respond = lambda request: same if request.get("tools") else reply("It ran seq.")
    rx(GOAL, "--context-window", 4000, "--max-steps", 20, expect=1)
    assert compactions(rx)
    assert rx.outcome()["source"] == "stuck"

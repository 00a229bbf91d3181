import pytest

from rx.insight.judging import score_in
from tests.support.server import call, done, reply, with_usage

SECRET = "hunter2-hunter2-hunter2"


def test_a_verdict_leaves_a_finished_goal_as_it_was(rx, server):
    server.script(call("exec", command=f"true {SECRET}"), done("First."), done())
    rx("tidy up", "--id", "old", "--max-total-tokens", "50000", expect=0)
    rx("and more", "--id", "new", "--check", "true", expect=0)
    before = rx.json("ls"), rx.json("show", "old")
    env = {"DB_PASSWORD": SECRET}

    server.script(reply("Fine, I guess."), with_usage(reply("Met. **Score:** 8/10"), 90_000, 5))
    judged = rx("feedback", "--judge", "--unrated", "5", "-m", "scripted", env=env, expect=0)
    assert judged.stdout == "old: The judge scripted gave it 0.80 (model-labelled): Met.\n"
    assert b"[secret:DB_PASSWORD]" in server.bodies[-1]
    assert SECRET.encode() not in server.bodies[-1]
    (row,) = rx.json("stats")
    assert (row["rated"], row["model_labelled"], row["quality"], row["calls"]) == (2, 1, 0.9, 5)

    rx("feedback", "old", "bad", f"it leaked {SECRET}", env=env, expect=0)
    assert rx.events("old")[-1]["data"]["note"] == "it leaked [secret:DB_PASSWORD]"
    summary = rx.json("trace", "old")[-1]
    assert (summary["quality"], summary["quality_from"]) == (0, "user")
    assert "goes by its check" in rx("feedback", "bad", expect=0).stderr

    assert (rx.json("ls"), rx.json("show", "old")) == before
    rx("replay", "old", expect=0)
    server.script(done("Again."))
    rx("resume", "old", "try again", expect=0)  # the judge's tokens are not the budget's
    assert rx.json("trace", "old")[-1]["quality"] is None


def test_wrong_usage_names_the_form(rx):
    assert "good|bad" in rx("feedback", "abc", "great", expect=2).stderr


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ('It printed "Score: 10", but failed.\nScore: 2', 0.2),
        ('{"score": 7.5}', 0.75),
        ("Score: 3 out of 5", 0.6),
        ("9", 0.9),
        ("Score: 85", None),
        ("Score: -1", None),
        ("3 tests failed, so no.", None),
    ],
)
def test_a_score_is_read_only_where_it_is_plain(answer, score):
    assert score_in(answer) == score

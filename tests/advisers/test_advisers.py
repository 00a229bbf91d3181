import pytest

from rx.advisers.checks import CheckProgress, without_timings
from rx.advisers.stuck import StuckDetector
from rx.core import events as ev
from tests.support.fakes import Rig, finish, said, use


def steps(*commands):
    return [said("", use("exec", command=command)) for command in commands]


def notes(rig):
    return [e for e in rig.log if isinstance(e, ev.MessageAdded) and e.source == "stuck"]


@pytest.mark.parametrize("circle", ["a", "ab", "abc"])
def test_a_circle_gets_one_note_and_then_fails(circle):
    rig = Rig(*steps("x", *circle * 9), advisers=[StuckDetector()])
    outcome = rig.start(max_steps=99)
    assert (outcome.reason, outcome.source) == ("failed", "stuck")
    assert len(rig.ran) == 1 + 6 * len(circle)
    assert len(notes(rig)) == 1
    assert "repeating" in rig.texts(1 + 3 * len(circle))[-1]


def test_a_model_that_heeds_the_note_goes_on():
    rig = Rig(*steps(*"aaaabcaaa"), finish(), advisers=[StuckDetector()])
    assert rig.start().reason == "done"


def test_polling_whose_result_changes_is_not_stuck():
    rig = Rig(*steps(*"a" * 12), finish(), advisers=[StuckDetector()])
    rig.run = lambda call, **_: ev.ToolFinished(call.id, "ok", f"progress {call.id}")
    assert (rig.start().reason, notes(rig)) == ("done", [])


def test_endless_empty_replies_are_stuck_too():
    assert Rig(*[said("")] * 9, advisers=[StuckDetector()]).start().source == "stuck"


def test_a_resume_does_not_repeat_the_note_and_a_message_starts_afresh():
    rig = Rig(*steps(*"a" * 7), finish(), advisers=[StuckDetector()])
    rig.start(max_steps=3)
    rig.resume()
    assert len(notes(rig)) == 1
    rig.resume(ev.MessageAdded("keep polling", "user"))
    assert len(rig.ran) == 6
    assert rig.state.stopped.reason == "limit"


def checked(*outputs, most=3):
    checks = [("error", output) for output in outputs] + [("ok", "")]
    advisers = [CheckProgress(most), StuckDetector()]
    rig = Rig(*[finish()] * len(checks), checks=checks, advisers=advisers)
    return rig.start(check="test").reason, len(rig.ran)


def test_only_failures_in_a_row_with_the_same_output_end_the_run():
    assert checked("a", "a", "a") == ("failed", 3)
    assert checked("a", "a", "b", "b", "a", "a") == ("done", 7)
    assert checked("a", most=1) == ("failed", 1)


def test_a_high_limit_on_checks_is_not_cut_short_by_the_stuck_detector():
    assert checked(*"a" * 12, most=10) == ("failed", 10)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("==== 1 failed, 2 passed in 9.93s ====", "=== 1 failed, 2 passed in 10.12s ==="),
        ("1 failed in 61.02s (0:01:01)", "1 failed in 63.50s (0:01:03)"),
        ("Ran 3 tests in 0.001s", "Ran 3 tests in 0.012s"),
        ("✕ adds (3 ms)\nTime: 1.2 s", "✕ adds (14 ms)\nTime: 0.98 s"),
        ("--- FAIL: TestAdd (0.00s)", "--- FAIL: TestAdd (0.01s)"),
        ("real\t0m1.203s", "real\t1m0.007s"),
        ("duration_ms: 1.503", "duration_ms: 12.1"),
        ("2026-01-01T10:00:00.123 error", "2026-01-01T10:00:07.456 error"),
        ("[10:00:01] error", "[10:00:09] error"),
        ("<Thing object at 0x7f3a2b1c9d50>", "<Thing object at 0x7f99aa001230>"),
        ("/tmp/pytest-of-me/pytest-12/x", "/tmp/pytest-of-me/pytest-13/x"),
        ("All is in /h/logs/c4.log (grep it)", "All is in /h/logs/c17.log (grep it)"),
    ],
)
def test_timings_are_not_progress(one, other):
    assert without_timings(one) == without_timings(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("3 failed in 0.1s", "2 failed in 0.1s"),
        ("main.c:12:34: error", "main.c:14:34: error"),
        ("assert 1.5 == 2", "assert 1.7 == 2"),
        ("2 steps left", "1 steps left"),
        ("5 missing", "4 missing"),
    ],
)
def test_other_numbers_are(one, other):
    assert without_timings(one) != without_timings(other)

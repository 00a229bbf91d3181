"""What counts toward a stage's own limits, and the goal's time."""

from types import SimpleNamespace

import pytest

from rx.app.lineage import is_part_of
from rx.app.nesting.limits import Share
from rx.app.tally import Tally
from rx.core.events import Event, RunConfigured
from tests.context.support import Limited, printing


def at(minute, run, kind, **data):
    return Event("g", run, 1, f"2026-01-01T00:{minute:02}:00Z", kind, data)


@pytest.mark.parametrize(
    ("run", "is_its"),
    [
        ("fix.1", True),
        ("fix.1.c2.delegate", True),
        ("aside-guard-fix.1.c2-00ff", True),
        ("aside-llm-fix.1.c2.delegate.c1", True),
        ("aside-summary-40-fix.1", True),
        ("fix.10", False),
        ("pre-fix.1.c2.delegate", False),
        ("aside-llm-pre-fix.1.c2", False),
        ("aside-summary-40", False),
    ],
)
def test_a_stage_pays_for_its_own_delegates_and_asides_alone(run, is_its):
    assert is_part_of(run, "fix.1") == is_its


def test_a_stages_summary_is_its_own(rx, server, flow):
    Limited(server, 3000, printing(40), 8)
    rx("do it", "--flow", flow("[stages.fix]"), "--context-window", "3000", expect=0)
    asides = {event["run"] for event in rx.events() if event["run"].startswith("aside-")}
    assert {is_part_of(run, "fix.1") for run in asides} == {True}


def test_a_judges_time_is_not_its_stages(monkeypatch):
    settings = RunConfigured("", [], {}, 9, options={"share": {"max_time": 600}})
    share = Share("fix.1", settings, SimpleNamespace(config=SimpleNamespace(prices={})))
    kinds = {0: "model.requested", 1: "run.stopped", 50: "stage.judged", 51: "goal.resumed"}
    for minute, kind in kinds.items():
        share.add(at(minute, "fix.1", kind))
    monkeypatch.setattr("rx.app.nesting.limits.now", lambda: "2026-01-01T00:52:00Z")
    assert share.left()["max_time"] == 480


def test_the_time_that_a_person_takes_over_a_branch_is_not_the_goals():
    tally = Tally()
    tally.add(at(0, "one.1.1.1", "call.reviewed", verdict="ask"))
    tally.add(at(0, "one.1.1.1", "run.stopped"))
    tally.add(at(2, "main", "flow.asking"))
    tally.add(at(50, "one.1.1.1", "goal.resumed"))
    assert tally.seconds == 120

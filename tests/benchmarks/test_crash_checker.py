"""The checker passes a real goal, and fails each way of spoiling what that goal left."""

import copy
import threading

import pytest

from benchmarks.crash.checker import Kill, violations
from benchmarks.crash.ordeal import Ordeal, Setup
from benchmarks.crash.plan import EDITED
from tests.support.command import RX


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    goal = Ordeal(folder, 2, Setup([RX], "local", ["rx"]), threading.Semaphore(0)).run()
    return goal._replace(requests=goal.requests[-1:], unbroken_files=dict(goal.end.files))


@pytest.fixture
def goal(unbroken):
    return copy.deepcopy(unbroken)


def kinds(goal):
    """With a mirror that follows the store, so that a test spoils one thing only."""
    return {violation.kind for violation in violations(goal._replace(mirror=goal.end.events))}


def first(goal, name):
    """The tag and the result of the first call to that tool."""
    request = next(r for r in goal.end.data("tool.requested") if r["name"] == name)
    result = next(r for r in goal.end.data("tool.finished") if r["call"] == request["call"])
    return next((t for t, call in goal.proposed.items() if call.name == name), name), result


def tell(goal, tag, text):
    messages = goal.requests[-1]["messages"]
    next(m for m in messages if m.get("tool_call_id") == tag)["content"] = text


def test_an_unbroken_goal_passes(goal):
    assert violations(goal) == []


@pytest.mark.parametrize("name", ["exec", "check"])
def test_a_second_start_of_a_command(goal, name):
    goal.end.starts.append((first(goal, name)[0], "1"))
    assert "duplicated" in kinds(goal)


@pytest.mark.parametrize(("times", "found"), [(1, {"course"}), (2, {"course", "duplicated"})])
def test_a_stage_that_an_unbroken_run_lacks(goal, times, found):
    for seq in range(len(goal.end.events) + 1, len(goal.end.events) + 1 + times):
        goal.end.events.append({"seq": seq, "run": "a.1", "type": "stage.started", "data": {}})
    assert kinds(goal) == found


@pytest.mark.parametrize(("resumed", "found"), [(False, {"course"}), (True, set())])
def test_a_check_that_a_flow_skipped_runs_only_after_a_resume(goal, resumed, found):
    call = {"call": "check.last.c1", "name": "check", "args": {}}
    added = [("main", "goal.resumed", {})] * resumed + [("check.last", "tool.requested", call)]
    for run, kind, data in added:
        goal.end.events.append(
            {"seq": len(goal.end.events) + 1, "run": run, "type": kind, "data": data}
        )
    assert kinds(goal) & {"course"} == found


def test_a_second_edit(goal):
    goal.end.files[EDITED] = f"{first(goal, 'edit_file')[0]}\n{goal.end.files[EDITED]}"
    assert kinds(goal) == {"duplicated", "files"}


def test_a_second_write(goal):
    _, result = first(goal, "write_file")
    result["output"] = result["output"].replace("Created", "Replaced")
    assert kinds(goal) == {"duplicated"}


@pytest.mark.parametrize("name", ["exec", "check"])
def test_a_result_for_a_command_that_never_ended(goal, name):
    tag, _ = first(goal, name)
    goal.end.ends[:] = [end for end in goal.end.ends if end[0] != tag]
    assert kinds(goal) == {"lost"}


def test_unknown_needs_a_death_of_the_tools_and_a_word_to_the_model(goal):
    tag, result = first(goal, "exec")
    result.update(status="unknown", output="Nobody knows.")
    del goal.end.files[f"{tag}.txt"]
    worker_died = goal._replace(kills=[Kill(False, True, goal.end)])
    assert kinds(worker_died) == {"lost"}

    tell(goal, tag, "[unknown] Nobody knows.")
    assert kinds(worker_died) == set()
    assert kinds(goal._replace(kills=[Kill(True, False, goal.end)])) == {"needless"}


def test_an_effect_ahead_of_its_request(goal):
    early = goal.end._replace(events=goal.end.events[:3])
    assert kinds(goal._replace(kills=[Kill(True, False, early)])) == {"unlogged"}


def test_a_second_result(goal):
    events = goal.end.events
    finished = next(event for event in events if event["type"] == "tool.finished")
    events.append(finished | {"seq": len(events) + 1})
    assert kinds(goal) == {"log"}


def test_a_gap(goal):
    del goal.end.events[1]
    assert kinds(goal) == {"log"}


def test_an_event_that_changed_after_a_kill(goal):
    before = copy.deepcopy(goal.end)
    before.events[0]["at"] = "earlier"
    assert kinds(goal._replace(kills=[Kill(True, False, before)])) == {"log"}


@pytest.mark.parametrize(
    ("spoiled", "kind"),
    [
        ({"mirror": []}, "log"),
        ({"replay_fault": "seq 4 differs"}, "log"),
        ({"unbroken_files": {}}, "files"),
        ({"leftovers": ["sleep 9"]}, "process"),
        ({"exit_code": 1}, "outcome"),
        ({"exit_code": None}, "outcome"),
        ({"rejections": ["unanswered calls"]}, "outcome"),
    ],
)
def test_any_other_fault(goal, spoiled, kind):
    assert [violation.kind for violation in violations(goal._replace(**spoiled))] == [kind]

"""The limit, the queue, and what a server's death does to them: nothing."""

import os
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.command import until
from tests.support.server import call, done
from tests.support.serving import Served

HELD = "echo ran >> {0}.txt; until test -f go; do sleep 0.02; done"


def hold_then_finish(request):
    name = next(m["content"] for m in request["messages"] if m["role"] == "user").split()[0]
    has_run = request["messages"][-1]["role"] == "tool"
    return done() if has_run else call("exec", command=HELD.format(name))


def states(served):
    return {row["goal"].split()[0]: row["state"] for row in served.get("/v1/goals")["data"]}


def test_goals_wait_their_turn_and_outlive_a_killed_server(rx, server, workspace):
    server.respond = hold_then_finish
    served = Served(rx, "--max-goals", 1)
    a, b, c, d = (served.start(f"{name} goal")["id"] for name in "abcd")
    assert served.get("/v1/status") | {"version": 0} == {
        "version": 0,
        "running": 1,
        "queued": 3,
        "max_goals": 1,
    }
    assert served.post(f"/v1/goals/{b}/say", text="Quickly.")["goal"] == "b goal\n\nQuickly."
    assert served.post(f"/v1/goals/{c}/stop")["state"] == "interrupted"
    assert served.get(f"/v1/goals/{d}/diff")["changed_count"] == 0
    served.post(f"/v1/goals/{d}/fork", 409)
    assert "already serves" in rx("serve", "--port", 0, expect=6).stderr
    until((workspace / "a.txt").exists)
    served.process.kill()
    served.stop()

    with Served(rx, "--max-goals", 1) as served:
        assert states(served) == {"a": "running", "b": "queued", "c": "interrupted", "d": "queued"}
        (workspace / "go").touch()
        assert list(served.events(d))[-1]["type"] == "run.stopped"
        assert states(served) == {"a": "done", "b": "done", "c": "interrupted", "d": "done"}
        served.post(f"/v1/goals/{c}/resume")
        assert served.at_rest(c)["state"] == "done"
    logs = [rx.events(goal) for goal in (a, b, d, c)]
    moments = [event["at"] for log in logs for event in (log[0], log[-1])]
    assert moments == sorted(moments)
    assert logs[1][0]["data"]["text"] == "b goal\n\nQuickly."


def test_only_its_own_crashed_goals_go_on_and_no_command_runs_twice(rx, server, workspace):
    server.respond = hold_then_finish
    with Served(rx) as served:
        ours = served.start("ours goal")["id"]
        rx("run", "theirs goal", "--id", "theirs", "--detach", expect=0)
        until(lambda: len(list(workspace.glob("*.txt"))) == 2)
    assert served.process.returncode == 0
    for goal in (ours, "theirs"):
        os.kill(int((rx.home / "locks" / goal).read_text()), signal.SIGKILL)
    until(lambda: {goal["state"] for goal in rx.json("ls")} == {"crashed"})
    (workspace / "go").touch()
    with Served(rx) as served:
        served.at_rest(ours)
        assert states(served) == {"ours": "done", "theirs": "crashed"}
    assert (workspace / "ours.txt").read_text() == "ran\n"


def test_a_queued_goal_that_cannot_start_says_why_and_holds_nobody_up(rx, server, workspace):
    server.respond = hold_then_finish
    (workspace / "sub").mkdir()
    with Served(rx, "--max-goals", 1) as served:
        served.start("a goal")
        lost, last = served.start("b goal", workspace="sub")["id"], served.start("c goal")["id"]
        waiting = rx.start("wait", lost)
        (workspace / "sub").rmdir()
        (workspace / "sub").symlink_to(workspace.parent)
        (workspace / "go").touch()
        assert served.at_rest(last)["state"] == "done"
        report = served.at_rest(lost)
        assert report["state"] == "failed"
        assert "outside the served folders" in report["result"]
    waited = rx.finish(waiting)
    assert (waited.returncode, "outside the served folders" in waited.stderr) == (1, True)


def test_a_newer_queue_is_refused_and_left_alone(rx):
    rx.home.mkdir()
    with closing(sqlite3.connect(rx.home / "serve.db")) as db:
        db.execute("PRAGMA user_version = 2")
    before = (rx.home / "serve.db").read_bytes()
    assert "newer rx" in rx("serve", "--port", 0, expect=7).stderr
    assert (rx.home / "serve.db").read_bytes() == before


@pytest.mark.parametrize("fault", ["newer rx", "Move it aside"])
def test_the_shell_goes_on_without_a_queue_that_it_cannot_read(rx, server, fault):
    server.script(done())
    rx("run", "Finish", "--id", "g", expect=0)
    with closing(sqlite3.connect(rx.home / "serve.db")) as db:
        db.execute("PRAGMA user_version = 2")
    if fault != "newer rx":
        (rx.home / "serve.db").write_text("Not a database. " * 100)
    for *command, code in ("ls", 0), ("wait", "g", 0), ("stop", "g", 0), ("show", "other", 2):
        assert rx(*command, expect=code).stderr.count(fault) == 1
    chat = rx("chat", input="/stop g\n", expect=0)
    assert "had already stopped" in chat.stdout


def test_the_shell_stops_and_waits_for_queued_goals(rx, server, workspace):
    server.respond = hold_then_finish
    server.script(done())
    with Served(rx, "--max-goals", 1) as served:
        served.at_rest(old := served.start("old goal")["id"])
        _, new, last = (served.start(f"{name} goal")["id"] for name in ("a", "new", "last"))
        assert served.post(f"/v1/goals/{old}/resume", message="More")["state"] == "queued"
        assert [(goal["id"], goal["state"]) for goal in rx.json("ls", "--state", "queued")] == [
            (goal, "queued") for goal in (last, new, old)
        ]
        assert [goal["id"] for goal in rx.json("ls", "NEW", "-C", workspace)] == [new]
        assert rx.json("ls", "-C", workspace.parent) == []
        assert "queue" in rx("show", new, expect=2).stderr
        assert "queue" in rx("wait", old, "--timeout", "0.1s", expect=5).stderr
        for goal in (old, new[:6]):
            assert "out of the server's queue" in rx("stop", goal, expect=0).stdout
        for command, code in ("wait", 130), ("stop", 0), ("log", 2):
            told = rx(command, new, expect=code)
            assert "Stopped before it had started" in told.stdout + told.stderr
        waiting = rx.start("wait", last)
        (workspace / "go").touch()
        assert rx.finish(waiting).returncode == 0
        assert states(served) == {"old": "done", "a": "done", "new": "interrupted", "last": "done"}
    assert sorted(path.name for path in workspace.glob("*.txt")) == ["a.txt", "last.txt"]


def test_a_stricter_server_leaves_a_crashed_goal_alone(rx, server, workspace):
    server.respond = hold_then_finish
    with Served(rx) as served:
        goal = served.start("a goal")["id"]
        until((workspace / "a.txt").exists)
    os.kill(int((rx.home / "locks" / goal).read_text()), signal.SIGKILL)
    until(lambda: rx.json("ls")[0]["state"] == "crashed")
    (workspace / "go").touch()
    with Served(rx, "--approvals", "all") as served:
        assert states(served) == {"a": "crashed"}
    assert "--approvals" in served.errors


def test_of_two_answers_at_once_the_later_is_refused(rx, server):
    server.script(call("exec", command="git push"), done())
    with Served(rx) as served, ThreadPoolExecutor() as pool:
        goal = served.start("Push it")["id"]
        body = {"call": served.at_rest(goal)["waiting"]["call"]}
        routes = [f"/v1/goals/{goal}/{route}" for route in ("approve", "deny")]
        answers = pool.map(lambda route: served.http.post(route, json=body).status_code, routes)
        assert sorted(answers) == [200, 409]
        served.at_rest(goal)

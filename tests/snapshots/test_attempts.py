import os

from tests.snapshots.test_undo import after
from tests.snapshots.trees import put
from tests.support.command import until
from tests.support.server import call, done, http_error, stall, with_usage

GIVE_UP = done("The wrong way.", success=False)


def test_a_second_attempt_starts_afresh_on_restored_files(rx, run, server, workspace):
    put(workspace, {"f": "old", "notes.txt": "attached"})
    options = ["--attempts", 3, "--check", "echo wanted good; grep good f", "--max-checks", 1]
    shown = run(
        call("write_file", path="f", content="bad"),
        call("exec", command="sleep 60", background=True),
        call("exec", command="touch litter"),
        after(lambda: put(workspace, {"mine": ""}), done()),
        call("write_file", path="f", content="good"),
        options=[*options, "--attach", "notes.txt"],
    ).stdout
    assert "Attempt 2" in shown
    assert sorted(os.listdir(workspace)) == ["f", "mine", "notes.txt"]
    first, fresh = server.requests[0], server.requests[4]
    assert [message["role"] for message in fresh["messages"]] == ["system", "user"]
    assert fresh["messages"][1]["content"].startswith(first["messages"][1]["content"])
    assert "Attempt 1 failed: The check failed" in fresh["messages"][1]["content"]
    assert "seed" in fresh
    stops = [(e["run"], e["data"]["verified"]) for e in rx.events() if e["type"] == "run.stopped"]
    assert stops == [("attempt-2", True), ("main", True)]
    assert rx.json("show")[0]["steps"] == 6
    rx("replay", expect=0)
    rx("undo", "--to", 1, expect=0)
    assert (workspace / "f").read_text() == "bad"
    assert not rx.processes()


def test_the_last_failure_ends_the_goal_and_a_resume_can_add_attempts(rx, server, workspace):
    server.script(*[call("exec", command="echo x >> f"), GIVE_UP] * 3, GIVE_UP, done())
    rx("do the work", "--attempts", 3, expect=1)
    assert (workspace / "f").read_text() == "x\n"
    assert len({request.get("seed") for request in server.requests}) == 3
    rx("resume", expect=1)
    rx("resume", "use tabs now", "--attempts", 4, expect=0)
    assert str(server.requests[-1]).count("use tabs now") == 1
    assert not os.listdir(workspace)
    rx("replay", expect=0)


def test_limits_are_counted_across_attempts(rx, server):
    step = with_usage(call("exec", command="true"), 100, 0)
    server.script(step, with_usage(GIVE_UP, 100, 0), step, step, done())
    assert "--max-steps 6" in rx("a b", "--attempts", 2, "--max-steps", 3, expect=3).stderr
    rx("resume", "--max-steps", 9, "--max-total-tokens", 400, expect=3)
    assert len(server.requests) == 4
    rx("resume", "--max-total-tokens", 90000, expect=0)
    rx("replay", expect=0)


def test_a_later_attempt_is_steered_killed_approved_and_forked_like_any_run(rx, server):
    server.script(
        GIVE_UP, stall(), call("exec", command="git push"), http_error(401), done(), done()
    )
    running = rx.start("do the work", "--id", "g", "--attempts", 2)
    until(lambda: len(server.requests) == 2)
    rx("say", "mind the tests", expect=0)
    running.kill()
    rx.finish(running)
    rx("resume", expect=5)
    assert "mind the tests" in str(server.requests[-1])
    rx("deny", expect=0)
    rx("resume", expect=4)
    rx("resume", expect=0)
    rx("fork", "--at", 2, "--id", "new", expect=0)
    rx("resume", "new", expect=0)
    for goal in ("g", "new"):
        rx("replay", goal, expect=0)


def test_a_file_that_the_user_changed_too_is_kept_and_named(run, server, workspace):
    edit = after(lambda: put(workspace, {"shared": "user"}), GIVE_UP)
    run("touch shared other", edit, options=["--attempts", 2])
    assert os.listdir(workspace) == ["shared"]
    assert (workspace / "shared").read_text() == "user"
    assert "Not restored: shared" in str(server.requests[-1])


def test_work_that_was_done_survives_a_failed_follow_up(rx, run, server, workspace):
    run("touch first", options=["--attempts", 2])
    server.script(call("exec", command="touch second"), GIVE_UP, done())
    rx("resume", "now the second", expect=0)
    assert os.listdir(workspace) == ["first"]


def test_a_forks_attempts_keep_what_it_inherited(rx, run, server):
    run("touch first", options=["--attempts", 2])
    (made,) = rx.json("fork", "now the second")
    server.script(call("exec", command="touch second"), GIVE_UP, done())
    rx("resume", made["id"], expect=0)
    assert os.listdir(made["workspace"]) == ["first"]

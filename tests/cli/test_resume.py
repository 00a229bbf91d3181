import itertools
import shutil

import pytest

from tests.support.command import is_alive, until
from tests.support.server import call, calls, done, reply, stall


def kill(rx, process):
    process.kill()
    rx.finish(process)


def test_a_kill_during_a_reply_asks_again_with_the_same_request(rx, server, tmp_path):
    server.script(call("exec", command="echo x >> n"), stall(reply("Hmm")), done())
    process = rx.start("a goal", "--id", "abc", "--check", "test $(wc -l < n) = 1")
    server.stalled.wait()
    kill(rx, process)
    assert rx.json("ls")[0]["state"] == "crashed"
    elsewhere = {"RX_BASE_URL": None, "RX_MODEL": "another", "RX_WORKER": "nonsense"}
    rx("resume", "ab", cwd=tmp_path, env=elsewhere, expect=0)
    assert server.bodies[1] == server.bodies[2]
    assert rx.outcome()["verified"]
    assert len(rx.data("run.configured")) == 1


@pytest.mark.parametrize("ends_first", [True, False])
def test_a_command_outlives_a_kill_and_its_result_is_collected(rx, server, slow, ends_first):
    server.script(call("exec", command=slow.text), done())
    process = rx.start("a goal")
    slow.started()
    kill(rx, process)
    if ends_first:
        slow.finish()
        until(lambda: not rx.processes())
    process = rx.start("resume")
    until(lambda: rx.data("goal.resumed"))
    slow.let_go()
    assert rx.finish(process).returncode == 0
    assert server.requests[1]["messages"][-1]["content"].split() == ["began", "ended"]
    assert len(slow.starts) == 1


def test_a_call_whose_process_died_is_unknown_and_never_runs_again(rx, server, slow):
    server.script(calls(call("exec", command=slow.text), done()), done())
    process = rx.start("a goal", "--worker", "inline")
    shell = slow.started()
    until(lambda: any(log.read_text() for log in rx.home.rglob("c1.log")))
    kill(rx, process)
    rx("resume", expect=0)
    assert [status for _, status, _ in rx.results()] == ["unknown", "error", "ok"]
    told = server.requests[1]["messages"][-2]["content"]
    assert "unknown" in told
    assert "began" in told
    assert (len(slow.starts), is_alive(shell)) == (1, False)


def test_a_lost_check_simply_runs_again(rx, server, slow):
    server.script(done())
    process = rx.start("a goal", "--worker", "inline", "--check", slow.text)
    slow.started()
    kill(rx, process)
    process = rx.start("resume")
    until(lambda: len(slow.starts) == 2)
    slow.let_go()
    assert rx.finish(process).returncode == 0
    assert (len(server.requests), rx.outcome()["verified"]) == (1, True)


def test_a_new_process_for_every_step_makes_the_same_requests(rx, server, workspace):
    def script():
        server.script(
            call("write_file", path="a", content="1"),
            reply("Thinking aloud."),
            calls(call("exec", command="cat a"), call("nope")),
            *[call("list_dir")] * 4,
            done(),
            call("edit_file", path="a", old="1", new="2"),
            done(),
        )

    options = ["--check", "grep 2 a"]
    script()
    rx("a goal", *options, expect=0)
    unbroken = [request["messages"] for request in server.requests]
    (workspace / "a").unlink()
    server._ids = itertools.count(1)
    script()
    rx("a goal", *options, "--max-steps", 1, expect=3)
    for step in range(2, 11):
        rx("resume", "--max-steps", step, expect=3 if step < 10 else 0)
    assert [request["messages"] for request in server.requests[10:]] == unbroken


@pytest.mark.parametrize(("success", "code"), [(True, 0), (False, 1)])
def test_a_finished_goal_prints_its_result_and_calls_nothing(rx, server, workspace, success, code):
    server.script(done("The result.", success))
    rx("a goal", "--id", "g", expect=code)
    log, visits = rx.log_file().read_bytes(), len(server.visits)
    workspace.rmdir()
    assert rx("resume", "g", "-q", cwd=rx.home, expect=code).stdout == "The result.\n"
    assert (rx.log_file().read_bytes(), len(server.visits)) == (log, visits)


@pytest.mark.parametrize("how", [["g", "more"], ["--last", "more"], ["more, please"]])
def test_a_message_continues_a_finished_goal(rx, server, how):
    server.script(done("First."), done("Second."))
    rx("a goal", "--id", "g", "--max-steps", 1, expect=0)
    assert rx("resume", *how, "-q", expect=0).stdout == "Second.\n"
    assert server.requests[1]["messages"][-1] == {"role": "user", "content": how[-1]}


def test_options_override_the_record_from_then_on(rx, server):
    server.script(call("list_dir"), call("exec", command="true"), done())
    rx("a goal", "--max-steps", 1, "--check", "false", expect=3)
    rx("resume", "--max-steps", 2, "--check", "echo new", "-m", "bigger", expect=3)
    rx("resume", "--max-steps", 3, expect=0)
    assert [request["model"] for request in server.requests] == ["scripted", "bigger", "bigger"]
    assert "echo new" in server.requests[1]["messages"][-1]["content"]


def test_protection_holds_across_a_resume(rx, server, workspace):
    (workspace / "test.sh").write_text("false")
    server.script(call("exec", command="echo true > test.sh"), done())
    options = ["--check", "sh test.sh", "--protect", "test.sh", "--max-checks", 1]
    rx("a goal", *options, "--max-steps", 1, expect=3)
    rx("resume", *options, "--protect", "*.sh", "--max-steps", 2, expect=1)
    assert "only with a message" in rx("resume", "--max-checks", 9, expect=1).stderr


def test_a_resume_heeds_what_forbids_more(rx, server, workspace):
    server.script(done(), *(call("exec", command=f"{verb} made") for verb in ("mkdir", "touch")))
    server.script(done())
    rx("a goal", expect=0)
    (rx.home / "config.toml").write_text('deny = ["mkdir*"]\nmax_steps = 1')
    rx("resume", "make it", env={"RX_SANDBOX": "read-only"}, expect=0)
    assert (rx.results()[1][1], list(workspace.iterdir())) == ("denied", [])


def test_a_password_in_the_address_is_not_stored_but_found_again(rx, server):
    server.script(done(), done())
    rx.env["RX_BASE_URL"] = server.url.replace("//", "//me:s3cret-pw@")
    rx("a goal", expect=0)
    rx("resume", "once more", expect=0)
    logins = {visit.headers["authorization"] for visit in server.visits if visit.method == "POST"}
    assert [login.split()[0] for login in logins] == ["Basic"]
    assert b"s3cret" not in rx.log_file().read_bytes()


def test_a_flags_path_is_meant_from_the_current_folder(rx, server, tmp_path):
    server.script(done(), call("write_file", path="../out/made", content=""), done())
    rx("a goal", "--id", "g", expect=0)
    rx("resume", "g", "write it", "--allow-write", "out", cwd=tmp_path, expect=0)
    assert (tmp_path / "out/made").exists()


def test_the_user_may_change_protected_files_once_a_goal_is_verified(rx, server, workspace):
    (workspace / "test.sh").write_text("true")
    server.script(done(), done())
    rx("a goal", "--check", "sh test.sh", "--protect", "test.sh", expect=0)
    (workspace / "test.sh").write_text("true # a new test")
    rx("resume", "make the new test pass", expect=0)


def test_the_model_learns_once_that_a_stop_ended_its_background_commands(rx, server):
    server.script(call("exec", command="sleep 99", background=True), call("list_dir"), done())
    rx("a goal", "--max-steps", 1, expect=3)
    assert rx.processes() == []
    rx("resume", "--max-steps", 2, expect=3)
    rx("resume", "--max-steps", 3, expect=0)
    assert str(server.requests[-1]).count("ended its background commands") == 1


def test_last_never_means_another_workspaces_goal(rx, server, tmp_path, workspace):
    (workspace / "sub").mkdir()
    server.script(done("Ours."), done("Theirs."))
    rx("a goal", expect=0)
    rx("a goal", "-C", "sub", expect=0)
    assert rx("resume", "--last", "-q").stdout == "Ours.\n"
    assert "No goal has run in" in rx("resume", "--last", cwd=tmp_path, expect=2).stderr


def test_a_moved_workspace_is_named_with_c(rx, server, tmp_path, workspace):
    server.script(call("exec", command="touch one"), call("exec", command="mv one two"), done())
    rx("a goal", "--id", "g", "--max-steps", 1, expect=3)
    moved = workspace.rename(tmp_path / "moved")
    assert "rx resume g -C" in rx("resume", "g", cwd=tmp_path, expect=2).stderr
    rx("resume", "g", "-C", "moved", "--max-steps", 9, cwd=tmp_path, expect=0)
    assert (moved / "two").exists()
    rx("show", "--last", cwd=moved, expect=0)


def test_of_several_resumes_one_runs_and_the_rest_name_it(rx, server):
    server.script(call("list_dir"), stall(done()))
    rx("a goal", "--max-steps", 1, expect=3)
    rivals = [rx.start("resume", "--max-steps", 9) for _ in range(3)]
    until(lambda: sum(rival.poll() is not None for rival in rivals) == 2)
    (winner,) = [rival for rival in rivals if rival.poll() is None]
    server.release()
    results = [rx.finish(rival) for rival in rivals]
    assert sorted(result.returncode for result in results) == [0, 6, 6]
    assert all(f"process {winner.pid}" in r.stderr for r in results if r.returncode)


@pytest.mark.parametrize("command", [["resume", "--max-steps", 9], ["log"], ["show"], ["replay"]])
@pytest.mark.parametrize("damage", ["torn", "middle", "deleted", "folder"])
def test_a_damaged_mirror_is_rebuilt(rx, server, damage, command):
    server.script(call("list_dir"), done())
    rx("a goal", "--id", "g", "--max-steps", 1, expect=3)
    path = rx.log_file()
    whole = path.read_bytes()
    if damage == "folder":
        shutil.rmtree(path.parent)
    elif damage == "deleted":
        path.unlink()
    else:
        path.write_bytes(
            whole[:-9] if damage == "torn" else whole.replace(b"list_dir", b"list_dur")
        )
    rx(*command, expect=0)
    assert path.read_bytes().startswith(whole)
    assert [event["seq"] for event in rx.events()] == list(range(1, len(rx.events()) + 1))


def test_events_that_only_the_mirror_has_are_kept(rx, server, tmp_path):
    server.script(call("list_dir"), done())
    rx("a goal", "--max-steps", 1, expect=3)
    shutil.copy(rx.home / "rx.db", tmp_path / "backup")
    rx("resume", "--max-steps", 2, expect=0)
    newer = rx.log_file().read_bytes()
    shutil.copy(tmp_path / "backup", rx.home / "rx.db")
    assert "store lacks" in rx("show", expect=0).stderr
    assert [kept.read_bytes() for kept in rx.home.rglob("*ahead*")] == [newer]


def test_what_a_kill_just_after_the_stop_left_running_ends_at_a_resume(rx, server, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, rx.app.placement as placement\n"
        "placement.Placement.let_go = lambda *_, **__: os.kill(os.getpid(), 9)\n"
    )
    server.script(call("exec", command="sleep 600", background=True), done("The result."))
    rx("a goal", env={"PYTHONPATH": tmp_path}, expect=-9)
    job = rx.data("tool.finished")[0]["details"]["pid"]
    assert is_alive(job)
    assert rx("resume", "-q", expect=0).stdout == "The result.\n"
    until(lambda: not is_alive(job))

"""A flow that is killed or stopped."""

import os
import signal

import pytest

from tests.flows.support import by_branch, replays, said, started
from tests.support.command import is_alive, until
from tests.support.turns import call, done


@pytest.fixture
def busy(rx, server, tmp_path):
    """`best-of`, with one attempt finished and two in the middle of a command."""
    (marks := tmp_path / "marks").mkdir()

    def script(number, until_there):
        wait = f"until [ -e {marks}/{until_there} ]; do sleep 0.02; done"
        command = f"echo $$ >> {marks}/{number}; {wait}; echo {number} > result"
        return [call("exec", command=command), done(f"Number {number}.")]

    server.respond = by_branch(rx, script(1, "go"), script(2, "2"), script(3, "go"))
    process = rx.start("do it", "--flow", "best-of", "--allow-write", marks)
    until(
        lambda: (
            all((marks / name).exists() for name in "123")
            and rx.data("stage.proposed") + rx.data("run.stopped")
        )
    )
    return process, marks


def test_after_a_kill_no_branch_repeats_a_call(rx, server, workspace, busy):
    process, marks = busy
    process.kill()
    rx.finish(process)
    stages = {stage["name"]: stage["state"] for stage in rx.json("show")[0]["flow"]["stages"]}
    assert stages == {"attempts": "crashed", "executor": "crashed"}
    (marks / "go").touch()

    rx("resume", expect=0)
    assert [len((marks / name).read_text().split()) for name in "123"] == [1, 1, 1]
    assert len(server.requests) == 6
    assert len(started(rx)) == len(set(started(rx))) == 4
    assert (workspace / "result").read_text() == "1\n"
    replays(rx)


def test_a_branch_that_finished_before_a_kill_leaves_nothing_behind(rx, flow, tmp_path):
    (marks := tmp_path / "marks").mkdir()
    path = flow(f"""
        [stages.both]
        kind = "parallel"
        branches = ["quick", "slow"]
        [stages.quick]
        kind = "command"
        command = "sleep 600 & echo $! $TMPDIR > {marks}/left"
        [stages.slow]
        kind = "command"
        command = "until [ -e {marks}/go ]; do sleep 0.02; done"
    """)
    process = rx.start("do it", "--flow", path, "--allow-write", marks)
    until(lambda: (marks / "left").exists() and rx.data("stage.finished"))
    process.kill()
    rx.finish(process)
    job, temporary = (marks / "left").read_text().split()
    assert (is_alive(job), os.path.isdir(temporary)) == (True, True)
    (marks / "go").touch()
    rx("resume", expect=0)
    assert (is_alive(job), os.path.isdir(temporary)) == (False, False)


def test_a_message_that_only_the_losers_have_read_starts_the_flow_again(rx, server, busy):
    process, marks = busy
    rx("say", "use tabs", expect=0)

    def respond(request):
        is_a_loser = any(message["role"] == "tool" for message in request["messages"])
        return done("With tabs." * ("use tabs" in said(request)), success=not is_a_loser)

    server.respond = respond
    (marks / "go").touch()
    assert rx.finish(process).returncode == 0
    assert rx.outcome()["summary"] == "With tabs."


@pytest.mark.parametrize("how", ["ctrl-c", "stop after a kill", "rm after a kill"])
def test_a_stop_ends_every_branchs_command(rx, busy, how):
    process, marks = busy
    process.send_signal(signal.SIGINT if how == "ctrl-c" else signal.SIGKILL)
    code = rx.finish(process).returncode
    if how == "ctrl-c":
        assert code == 130
    else:
        rx(how.split()[0], rx.json("show")[0]["id"], expect=0)
    until(lambda: not any(is_alive(int((marks / name).read_text())) for name in "13"))
    until(lambda: not rx.workers())
    if not how.startswith("rm"):
        rx("resume", expect=0)
        assert rx.outcome()["summary"] == "Number 2."
        replays(rx)


def test_a_cancelled_command_runs_again_and_a_lost_one_does_not(rx, flow, workspace):
    mine = flow('[stages.slow]\nkind = "command"\ncommand = "echo ran >> count; sleep 100"')
    count = workspace / "count"
    process = rx.start("do it", "--flow", mine)
    until(count.exists)
    process.send_signal(signal.SIGINT)
    assert rx.finish(process).returncode == 130

    mine.unlink()  # the log has the flow
    process = rx.start("resume")
    until(lambda: count.read_text() == "ran\nran\n")
    for each in (process, *rx.workers()):
        each.kill()
    rx.finish(process)
    rx("resume", expect=1)
    assert [status for _, status, _ in rx.results()] == ["cancelled", "unknown"]
    assert count.read_text() == "ran\nran\n"

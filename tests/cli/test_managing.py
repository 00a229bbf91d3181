"""Looking at goals, steering them and removing them, from another process."""

import json
import signal

import pytest

from tests.support.command import RX, is_alive, until
from tests.support.server import call, done, reply, stall


def finished(rx, server, goal, *options, text="a goal", success=True):
    server.script(done(f"Result of {goal}.", success))
    rx(text, "--id", goal, *options)


def crashed_in(rx, server, slow, goal="g"):
    server.script(call("exec", command=slow.text))
    process = rx.start("a slow goal", "--id", goal)
    shell = slow.started()
    process.kill()
    rx.finish(process)
    return shell


def ids(rx, *filters):
    return [goal["id"] for goal in rx.json("ls", *filters)]


class TestLooking:
    def test_ls_tells_states_apart_and_filters(self, rx, server, slow, tmp_path):
        assert "No goals yet" in rx("ls", expect=0).stderr
        finished(rx, server, "good", text="Fix the\nparser")
        finished(rx, server, "bad", "-C", tmp_path, success=False)
        crashed_in(rx, server, slow, "dead")
        server.script(stall(done()))
        rx("a goal", "--id", "live", "--detach", expect=0)
        rows = [line.split()[:2] for line in rx("ls").stdout.splitlines()[1:]]
        assert dict(rows) == {"live": "running", "dead": "crashed", "bad": "failed", "good": "done"}
        assert ids(rx, "--state", "crashed", "--state", "done") == ["dead", "good"]
        assert ids(rx, "-C", tmp_path) == ["bad"]
        assert ids(rx, "PARSER") == ["good"]
        assert ids(rx, "-n", 1) == ["live"]

    def test_a_prefix_must_be_unique_unless_it_is_a_whole_id(self, rx, server):
        for goal in ("fix", "fix-a", "fix-b"):
            finished(rx, server, goal)
        assert rx.json("show", "fix")[0]["summary"] == "Result of fix."
        assert "fix-b, fix-a" in rx("show", "fix-", expect=2).stderr
        assert "rx ls" in rx("show", "nope", expect=2).stderr

    def test_show_names_the_open_call_and_the_way_on(self, rx, server, slow):
        crashed_in(rx, server, slow)
        shown = rx("show", expect=0).stdout
        assert all(words in shown for words in ("crashed", "echo began", "rx resume g"))

    def test_log_prints_the_steps_and_as_json_the_files_lines(self, rx, server):
        server.script(call("exec", command="seq 100 140"), done())
        live = rx("a goal", expect=0).stdout
        assert rx("log").stdout == live
        assert "| 120" in rx("log", "--full").stdout
        assert rx("log", "--json").stdout == rx.log_file().read_text()


class TestDetached:
    def test_it_returns_at_once_and_can_be_followed_and_waited_for(self, rx, server, slow):
        server.script(call("exec", command=slow.text), done("No luck.", success=False))
        goal = rx("-", "--detach", input="a piped goal", expect=0).stdout.strip()
        assert "still running" in rx("wait", goal, "--timeout", 0, expect=5).stderr
        waiter, follower = rx.start("wait", goal, "-q"), rx.start("log", goal, "-f", "--json")
        lines = [follower.stdout.readline()]
        slow.let_go()
        assert (rx.finish(waiter).stdout, waiter.returncode) == ("No luck.\n", 1)
        assert [json.loads(line) for line in [*lines, *follower.stdout]] == rx.events(goal)
        until(lambda: not rx.processes())

    def test_a_fault_at_the_start_is_reported_in_the_foreground(self, rx, server):
        finished(rx, server, "g")
        result = rx("a goal", "--id", "g", "--detach", expect=2)
        assert (result.stdout, "in use" in result.stderr) == ("", True)

    def test_a_resume_detaches_too(self, rx, server):
        finished(rx, server, "g")
        server.script(done("Again."))
        assert rx("resume", "g", "once more", "--detach", expect=0).stdout == "g\n"
        assert rx("wait", "g", "-q", expect=0).stdout == "Again.\n"

    def test_wait_and_follow_end_when_the_goal_crashes(self, rx, server):
        server.script(stall(done()))
        process = rx.start("a goal", "--id", "g")
        server.stalled.wait()
        waiter, follower = rx.start("wait", "g"), rx.start("log", "-f", "g")
        process.kill()
        assert ("crashed" in rx.finish(waiter).stderr, waiter.returncode) == (True, 5)
        assert "crashed" in rx.finish(follower).stderr

    def test_ctrl_c_ends_only_the_watching(self, rx, server):
        server.script(stall(done()))
        rx("a goal", "--detach")
        follower = rx.start("log", "-f")
        follower.stdout.readline()
        follower.send_signal(signal.SIGINT)
        assert rx.finish(follower).returncode == 130
        server.release()
        rx("wait", expect=0)


class TestSay:
    def test_it_arrives_at_the_next_step_in_order(self, rx, server, slow):
        server.script(call("exec", command=slow.text), done())
        rx("a goal", "--id", "g", "--detach")
        slow.started()
        assert "next step" in rx("say", "g", "use tabs", expect=0).stdout
        rx("say", "and be brief", expect=0)
        slow.let_go()
        rx("wait", expect=0)
        assert server.requests[1]["messages"][-1]["content"] == "use tabs\n\nand be brief"

    def test_it_is_heard_even_if_the_model_was_just_finishing(self, rx, server):
        server.script(stall(done("Too soon.")), done("Heard."))
        rx("a goal", "--detach")
        server.stalled.wait()
        rx("say", "one more thing", expect=0)
        server.release()
        assert rx("wait", "-q", expect=0).stdout == "Heard.\n"

    def test_to_a_goal_at_rest_it_waits_for_the_resume(self, rx, server):
        finished(rx, server, "g")
        assert "rx resume g" in rx("say", "g", "more", expect=0).stdout
        assert rx.json("show")[0]["unread"] == ["more"]
        server.script(done("Heard."))
        assert rx("resume", "-q", expect=0).stdout == "Heard.\n"
        rx("replay", expect=0)


class TestStop:
    def test_it_cancels_the_running_command(self, rx, server, slow):
        server.script(call("exec", command=slow.text), done())
        process = rx.start("a goal", "--id", "g")
        shell = slow.started()
        assert "rx resume g" in rx("stop", "g", expect=0).stdout
        assert (is_alive(shell), rx.finish(process).returncode) == (False, 130)
        assert len(rx.data("stop.requested")) == 1
        rx("resume", expect=0)

    def test_it_breaks_into_the_wait_for_a_model(self, rx, server):
        server.script(stall(reply("Hmm")), done())
        rx("a goal", "--detach")
        server.stalled.wait()
        rx("stop", expect=0)
        rx("wait", expect=130)
        rx("resume", expect=0)
        rx("replay", expect=0)

    def test_it_ends_what_a_crash_left_running_without_a_model(self, rx, server, slow):
        shell = crashed_in(rx, server, slow)
        visits = len(server.visits)
        rx("stop", expect=0)
        assert (is_alive(shell), rx.processes(), len(server.visits)) == (False, [], visits)
        assert (rx.results()[0][1], rx.outcome()["reason"]) == ("cancelled", "interrupted")

    def test_it_leaves_a_finished_goal_as_it_is(self, rx, server):
        finished(rx, server, "g")
        log = rx.log_file().read_bytes()
        assert "already stopped" in rx("stop", expect=0).stdout
        assert rx.log_file().read_bytes() == log


class TestRemoving:
    def test_rm_takes_the_goal_and_its_processes_but_not_its_work(self, rx, server, slow):
        finished(rx, server, "kept")
        shell = crashed_in(rx, server, slow)
        rx("rm", "g", expect=0)
        assert (is_alive(shell), ids(rx), len(slow.starts)) == (False, ["kept"], 1)
        assert [path.name for path in rx.home.glob("goals/*")] == ["kept"]
        finished(rx, server, "g")
        assert rx.outcome("g")["reason"] == "done"

    def test_rm_refuses_a_running_goal_and_a_list_with_a_wrong_id(self, rx, server):
        finished(rx, server, "old")
        server.script(stall(done()))
        rx("a goal", "--id", "live", "--detach")
        assert "rx stop live" in rx("rm", "live", expect=6).stderr
        rx("rm", "old", "typo", expect=2)
        assert ids(rx) == ["live", "old"]

    @pytest.mark.parametrize(
        ("options", "left"),
        [
            ([], ["open", "old"]),
            (["--older-than", "1h"], ["open", "old"]),
            (["--older-than", "0s", "--dry-run"], ["open", "old"]),
            (["--older-than", "0s"], ["open"]),
        ],
    )
    def test_gc_removes_only_finished_goals_and_only_when_asked(self, rx, server, options, left):
        finished(rx, server, "old")
        server.script(call("list_dir"))
        rx("a goal", "--id", "open", "--max-steps", 1, expect=3)
        (rx.home / "goals/stillborn/spool").mkdir(parents=True)
        rx("gc", *options, expect=0)
        assert ids(rx) == left
        assert (rx.home / "goals/stillborn").exists() == ("--dry-run" in options)

    def test_an_age_needs_a_unit(self, rx):
        assert "30d" in rx("gc", "--older-than", 30, expect=2).stderr

    def test_gc_removes_the_idle_spools_of_far_goals(self, rx, server, slow, tmp_path):
        far = {"RX_HOME": tmp_path / "far"}
        worker = ["--worker", f"cmd:RX_HOME={far['RX_HOME']} {RX} worker"]
        finished(rx, server, "idle", *worker)
        server.script(call("exec", command=slow.text), done())
        rx("a goal", "--id", "busy", "--detach", *worker)
        slow.started()
        rx("gc", "--older-than", "0s", env=far, expect=0)
        assert [path.name[:4] for path in tmp_path.glob("far/spools/*")] == ["busy"]
        slow.let_go()
        rx("wait", "busy", expect=0)

    def test_removing_gives_the_space_back(self, rx, server):
        server.script(call("write_file", path="big", content="x" * 3_000_000), done())
        rx("a goal", "-q", expect=0)
        assert (rx.home / "rx.db").stat().st_size > 3_000_000
        rx("rm", expect=0)
        assert (rx.home / "rx.db").stat().st_size < 200_000

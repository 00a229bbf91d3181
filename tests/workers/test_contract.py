"""What every transport does alike."""

import signal

from tests.support.command import is_alive, until
from tests.support.server import call, calls, done
from tests.workers.sites import held, on

KINDS = ("local", "inline", "cmd", "ssh", "nats")
DETACHED = tuple(kind for kind in KINDS if kind != "inline")


def test_tools_instructions_and_the_check_use_the_workers_workspace(site, rx, server):
    (site.workspace / "AGENTS.md").write_text("Always hum.")
    (site.workspace / "guarded").write_text("as it was")
    server.script(
        calls(
            call("write_file", path="a.txt", content="naïve\n"),
            call("edit_file", path="a.txt", old="naïve", new="wise"),
            call("read_file", path="a.txt"),
            call("list_dir"),
            call("exec", command="pwd; exit 3"),
            call("exec", command="echo $$ > pid; exec sleep 600", background=True),
            call("exec", command="until [ -s pid ]; do sleep 0.01; done; kill -0 $(cat pid)"),
            call("exec", command="printf changed > guarded"),
        ),
        done(),
        call("exec", command="printf 'as it was' > guarded"),
        done(),
    )
    site.run("--check", "grep wise a.txt", "--protect", "guarded")

    _, _, read, listed, failed, _, background_lives, *_ = rx.results()
    assert "wise" in read[2]
    assert "guarded" in listed[2]
    assert failed[1:] == ("error", f"{site.workspace}\n[exit code 3]")
    assert background_lives[1] == "ok"
    refused, passed = [result for result in rx.results() if result[0] == "check"]
    assert "changed: guarded" in refused[2]
    assert passed[1:] == ("ok", "wise\n")
    assert rx.outcome()["verified"]
    assert "Always hum." in server.requests[0]["messages"][0]["content"]
    (attached,) = rx.data("worker.attached")
    assert attached["workspace"] == str(site.workspace)
    assert site.far is rx or not list(rx.workspace.iterdir())
    assert not is_alive(site.pid)
    site.assert_nothing_left()

    spool = site.spool
    rx("rm", "g", expect=0)
    assert not spool.exists()
    assert (site.workspace / "a.txt").read_text() == "wise\n"


def test_ctrl_c_cancels_the_command(site, rx, server):
    server.script(held())
    runner = site.start_held()
    runner.send_signal(signal.SIGINT)

    assert rx.finish(runner).returncode == 130
    ((_, status, output),) = rx.results()
    assert (status, output.split()[0]) == ("cancelled", "early")
    assert not is_alive(site.pid)
    site.assert_nothing_left()


def test_stop_ends_what_a_dead_runner_left(site, rx, server):
    server.script(call("exec", command="sleep 600", background=True), held())
    site.kill(site.start_held())
    assert is_alive(site.pid)
    rx("stop", "g", expect=0)

    _, status, output = rx.results()[1]
    assert status == ("unknown" if site.kind == "inline" else "cancelled")
    assert "early" in output
    assert site.starts == 1
    assert not is_alive(site.pid)
    site.assert_nothing_left()


@on(*DETACHED)
def test_time_outs_and_output_caps_hold_while_rx_is_dead(site, rx, server):
    flood = "echo $$ > pid.new; mv pid.new pid; yes | head -c 30000000; exec sleep 600"
    # The command itself kills rx, so that no timing decides whether rx saw the time-out.
    murder = "kill -KILL $(cat runner); "
    runner_id = site.workspace / "runner"

    def turn(request):
        runner_id.write_text(str(until(lambda: started)[0].pid))
        return call("exec", command=murder + flood, timeout_s=1)

    started = []
    server.script(turn, done())
    started.append(site.start())
    assert rx.finish(started[0]).returncode == -signal.SIGKILL
    until((site.workspace / "pid").exists)
    site.assert_nothing_left()
    assert sum(file.stat().st_size for file in site.spool.rglob("*")) < 10_000_000

    rx("resume", "g", expect=0)
    _, status, output = rx.results()[0]
    assert status == "timeout"
    assert len(output) < 30_000


def test_snapshots_are_taken_and_used_where_the_tools_run(site, rx, server):
    (site.workspace / "f").write_text("old\n")
    server.script(call("exec", command="echo new > f"), done())
    site.run()
    assert "-old\n+new\n" in rx("diff", expect=0).stdout
    rx("undo", expect=0)
    assert (site.workspace / "f").read_text() == "old\n"
    rx("fork", "--at", 1, "--id", "new", expect=0)
    rx("apply", "new", expect=0)
    assert (site.workspace / "f").read_text() == "new\n"

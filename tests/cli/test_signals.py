import signal
import subprocess

import pytest

from tests.support.command import is_alive, until
from tests.support.server import call, calls, done, http_error, reply, stall
from tests.support.terminal import Terminal

STOPS = pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])


def assert_resumable(rx, server, result, code):
    assert (result.returncode, rx.outcome()["reason"]) == (code, "interrupted")
    assert "rx resume g" in result.stderr
    assert rx("wait", "g").returncode == code
    server.script(done())
    rx("resume", "g", expect=0)
    rx("replay", "g", expect=0)


@STOPS
def test_during_a_reply(rx, server, number, code):
    server.script(stall(call("exec", command="touch never")))
    process = rx.start("a goal", "--id", "g")
    server.stalled.wait()
    process.send_signal(number)
    assert_resumable(rx, server, rx.finish(process), code)
    assert [name for name, _, _ in rx.results()] == ["done"]


def test_during_the_wait_before_a_retry(rx, server):
    server.script(http_error(429, "Slow down.", {"Retry-After": "50"}))
    process = rx.start("a goal", "--id", "g")
    assert "Slow down." in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert_resumable(rx, server, rx.finish(process), 130)


@STOPS
def test_during_a_command(rx, server, slow, workspace, number, code):
    server.script(calls(call("exec", command=slow.text), call("exec", command="touch never")))
    process = rx.start("a goal", "--id", "g")
    shell = slow.started()
    process.send_signal(number)
    result = rx.finish(process)
    assert [status for _, status, _ in rx.results()] == ["cancelled", "cancelled"]
    assert (is_alive(shell), rx.processes()) == (False, [])
    assert_resumable(rx, server, result, code)
    assert not (workspace / "never").exists()


def test_ctrl_c_on_a_terminal_during_the_check(rx, server, slow):
    server.script(done())
    terminal = Terminal(rx, "a goal", "--check", slow.text)
    shell = slow.started()
    terminal.type("\x03")
    assert (terminal.finish()[1], is_alive(shell)) == (130, False)
    assert [result[:2] for result in rx.results()] == [
        ("check", "cancelled"),
        ("done", "cancelled"),
    ]


def test_a_second_ctrl_c_exits_at_once(rx, server, slow):
    server.script(call("exec", command=slow.text), done())
    process = rx.start("a goal")
    slow.started()
    (worker,) = rx.workers()
    worker.suspend()  # so that the first one can't finish
    until(lambda: process.send_signal(signal.SIGINT) or process.poll() is not None)
    assert (process.returncode, rx.data("run.stopped")) == (130, [])
    worker.resume()
    slow.let_go()
    rx("resume", expect=0)
    assert len(slow.starts) == 1


def test_a_closed_terminal_leaves_the_command_running_for_a_resume(rx, server, slow):
    server.script(call("exec", command=slow.text), done())
    terminal = Terminal(rx, "a goal")
    shell = slow.started()
    assert terminal.close() == 129
    assert (rx.outcome()["reason"], is_alive(shell)) == ("interrupted", True)
    slow.finish()
    rx("resume", expect=0)
    assert rx.results()[0] == ("exec", "ok", "began\nended\n")
    rx("replay", expect=0)


def test_under_nohup_a_hang_up_is_ignored(rx, server):
    server.script(stall(done()))
    process = rx.start("a goal", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    server.stalled.wait()
    process.send_signal(signal.SIGHUP)
    server.release()
    assert rx.finish(process).returncode == 0


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_reader_that_leaves_stops_the_goal_cleanly(rx, server, flags):
    server.script(stall(call("list_dir")))
    server.respond = lambda request: done()
    process = rx.start("a goal", *flags)
    subprocess.run(["head", "-1"], stdin=process.stdout, stdout=subprocess.DEVNULL, check=True)
    process.stdout.close()
    server.release()
    assert (process.wait(), "Traceback" in process.stderr.read()) == (129, False)
    process.stdout = None
    rx("resume", expect=0)


def test_closed_standard_streams_do_not_corrupt_the_store(rx, server):
    server.script(reply("Hello."), call("exec", command="echo hi"), done())
    closed = ["sh", "-c", '"$0" "a goal" <&- >&- 2>&-', rx.start("--version").args[0]]
    assert subprocess.run(closed, env=rx.env, cwd=rx.workspace).returncode == 0
    rx("replay", expect=0)
    assert rx.results()[0] == ("exec", "ok", "hi\n")

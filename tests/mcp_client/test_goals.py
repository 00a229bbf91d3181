"""A server's tools in a goal. Each start of a server costs a second, so a test does much."""

import json
import signal
import subprocess
import sys

import pytest

from tests.mcp_client.unruly import HttpServer
from tests.support.command import RX, is_alive, until
from tests.support.server import call, calls, done

TOKEN, PASSED, TEAM = "tok-5f1c9e77a2", "pass-83b1d04c6e", "team-71e0c5aa94"


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]][6:]


def test_calls_pass_the_gate_and_no_fault_or_secret_gets_through(
    rx, server, configure, unruly, stored
):
    table = unruly("odd", env={"SERVICE_TOKEN": TOKEN, "PLAIN": "plain-setting"})
    configure('[tools.u__hang]\ntimeout = "0.3s"', u=table | {"pass_env": ["PASSED_KEY"]})
    server.script(
        calls(call("u__pid"), call("u__echo", text="é"), call("u__append", text="kept")),
        calls(call("u__wipe", text="x"), call("u__append", text="no x"), call("u__echo")),
        calls(call("u__a_b"), call("u__exec"), call("u__leak"), call("exec", command="env")),
        calls(call("u__fail"), call("u__refuse"), call("u__garble"), call("u__pid")),
        calls(call("u__die"), call("u__hang")),
        done(),
    )
    rules = "--approvals", "deny", "--deny", "u__append:no *", "--allow", "u__a_b:*"
    env = {"PASSED_KEY": PASSED, "OTHER_KEY": "other-4c1d9e0b"}
    run = rx("run", "go", "--tool", "u", *rules, env=env, expect=0)

    results = [(status, output) for _, status, output in rx.results()]
    first, echo, append, wipe, denied, unfit, odd, unmarked, leak, shell, *faults = results
    assert (echo, append, odd) == (("ok", "echo: é"), ("ok", "appended"), ("ok", "a_b: None"))
    assert [wipe[0], denied[0], unmarked[0]] == ["denied"] * 3
    assert (rx.workspace / "effects").read_text() == "kept\n"
    assert "`text` is missing" in unfit[1]
    assert leak == ("ok", "[secret:SERVICE_TOKEN] [secret:PASSED_KEY] unset plain-setting")
    assert "SERVICE_TOKEN" not in shell[1]
    assert "PASSED_KEY" not in shell[1]

    fail, refuse, garble, same, die, hang, _ = faults
    assert fail == ("error", "No such ticket.")
    assert refuse == ("error", "The MCP server u answered with an error: Bad ticket number.")
    assert "sent a malformed answer (content" in garble[1]
    assert same == first
    assert "u ended during the call. The call may or may not have taken effect" in die[1]
    assert "fatal: bad key [secret:SERVICE_TOKEN]" in die[1]
    assert hang[0] == "timeout"
    assert "The server was started again" in hang[1]

    seen = stored() + b"".join(server.bodies) + (run.stdout + run.stderr).encode()
    assert TOKEN.encode() not in seen
    assert PASSED.encode() not in seen
    until(lambda: not rx.processes())
    rx("undo", expect=0)
    assert not (rx.workspace / "effects").exists()


def test_a_call_survives_a_kill_and_then_the_loss_of_its_server(
    rx, server, configure, unruly, tmp_path
):
    configure(u=unruly(tools=["append"]))
    effects, gates = rx.workspace / "effects", [tmp_path / "first", tmp_path / "second"]
    server.script(*(call("u__append", text=gate.name, until=str(gate)) for gate in gates), done())

    def kill_during(process, so_far):
        until(lambda: effects.exists() and effects.read_text() == so_far)
        process.kill()
        rx.finish(process)

    kill_during(rx.start("run", "go", "--tool", "u"), "first\n")
    resumed = rx.start("resume")
    until(lambda: rx.data("goal.resumed"))  # its tools were listed while the call went on
    gates[0].touch()
    kill_during(resumed, "first\nsecond\n")
    assert offered(server.requests[1]) == ["u__append"]

    configure()
    gates[1].touch()
    assert "The tool u is no longer available" in rx("resume", expect=0).stderr
    assert rx.results()[:2] == [("u__append", "ok", "appended")] * 2
    assert effects.read_text() == "first\nsecond\n"
    assert offered(server.requests[2]) == []
    assert "no longer available: u__append" in json.dumps(server.requests[2])
    rx("replay", "--last", expect=0)
    until(lambda: not rx.processes())


def test_over_http_no_call_is_sent_twice_and_each_fault_says_if_it_ran(
    rx, server, configure, stored
):
    names = ["echo", "leak", "refuse", "fail", "pid", "pid", "die", "pid"]
    server.script(
        call("exec", command="echo ${DESK_ID-hidden}"),
        calls(*(call(f"h__{name}", text=str(n)) for n, name in enumerate(names))),
        done(),
    )
    with HttpServer(TOKEN) as http:
        table = {"url": f"{http.url}?key={PASSED}", "headers": {"X-Team": TEAM}}
        configure(h=table | {"key_env": "DESK_ID"})
        proxy = {"HTTP_PROXY": server.root, "NO_PROXY": None, "no_proxy": None}
        rx("run", "go", "--tool", "h", env={"DESK_ID": TOKEN, **proxy}, expect=0)

    shell, echo, leak, broken, _, lost, again, die, gone, _ = (r[2] for r in rx.results())
    assert (shell.strip(), echo) == ("hidden", "echo: 0")
    assert leak.count("[secret:") == 3
    assert "HTTP 502" in broken
    assert "may or may not have taken effect" in broken
    assert "has forgotten this session. The call did not run" in lost
    assert "was connected to again" in again
    assert "dropped the connection during the call. The call may or may not" in die
    assert "could not be reached" in gone
    assert "The call was not sent" in gone
    assert http.calls == ["echo", "leak", "refuse", "fail", "pid", "die"]
    assert not any(secret.encode() in stored() for secret in (TOKEN, PASSED, TEAM))


def test_the_api_and_a_far_worker_which_alone_has_the_program(rx, server, configure, tmp_path):
    (far := tmp_path / "far").mkdir()
    (far / "clock").symlink_to(RX.removesuffix("rx") + "mcp-server-time")
    configure(time={"command": "clock"})
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    server.script(call("time__convert_time", time="03:00", **zones), done())
    worker = f"cmd:cd {far} && PATH={far}:$PATH {RX} worker"
    program = f"import rx; print(rx.run('go', tools=['time'], worker={worker!r}).reason)"
    ran = subprocess.run(
        [sys.executable, "-c", program], env=rx.env, cwd=rx.workspace, capture_output=True
    )
    assert ran.stdout == b"done\n", ran.stderr
    _, status, output = rx.results()[0]
    assert (status, output.count("T12:00:00+09:00")) == ("ok", 1)
    until(lambda: not rx.processes())


@pytest.mark.real
@pytest.mark.parametrize("worker", ["local", "inline"])
def test_huge_answers_are_capped(rx, server, configure, unruly, worker):
    configure(u=unruly())
    server.script(call("u__flood"), call("u__gush"), call("u__echo", text="back"), done())
    rx("run", "go", "--tool", "u", "--worker", worker, expect=0)
    flood, gush, echo, _ = rx.results()
    assert (flood[1], flood[2][:6], flood[2][-5:]) == ("ok", "first ", " last")
    assert gush[1] == "error"
    assert "too large to read" in gush[2]
    assert echo[2].startswith("echo: back")
    assert rx.log_file().stat().st_size < 100_000
    until(lambda: not rx.processes())


@pytest.mark.real
def test_a_parked_call_is_approved_though_the_server_has_changed(rx, server, configure, unruly):
    configure(u=unruly())
    server.script(call("u__wipe", text="approved"), call("u__wipe", text="never"), done())
    rx("run", "go", "--tool", "u", "--id", "g", expect=5)
    assert not (rx.workspace / "effects").exists()

    configure(u=unruly("fewer"))
    rx("approve", "g", expect=0)
    assert "u no longer lists it" in rx("resume", expect=5).stderr
    assert "u__echo" not in offered(server.requests[1])

    configure(u=unruly("broken"))
    rx("approve", "g", expect=0)
    assert "goes on without it. The MCP server u ended" in rx("resume", expect=0).stderr
    assert rx.results()[1][1:] == ("error", "The tool u__wipe is not available here. Use another.")
    assert (rx.workspace / "effects").read_text() == "approved\n"
    rx("replay", "g", expect=0)


@pytest.mark.real
@pytest.mark.parametrize("worker", ["local", "inline"])
def test_ctrl_c_ends_a_start_and_a_call(rx, server, configure, unruly, worker):
    def interrupt(has_begun):
        process = rx.start("run", "go", "--tool", "u", "--worker", worker)
        until(has_begun)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 130
        rx.finish(process)
        until(lambda: not rx.processes())

    configure(u=unruly("mute"))
    interrupt(lambda: any("mute" in process.cmdline() for process in rx.processes()))
    configure(u=unruly())
    server.script(call("u__append", text="begun", until="never"))
    interrupt((rx.workspace / "effects").exists)
    assert [status for _, status, _ in rx.results(rx.json("ls")[0]["id"])] == ["cancelled"]


@pytest.mark.real
def test_a_call_is_unknown_and_not_repeated_if_the_worker_is_killed(rx, server, configure, unruly):
    configure(u=unruly())
    server.script(call("u__pid"), call("u__append", text="once", until="never"))
    server.script(call("u__echo", text="back"), done())
    process = rx.start("run", "go", "--tool", "u")
    until((rx.workspace / "effects").exists)
    for victim in (process, *rx.workers()):
        victim.kill()
    rx.finish(process)
    rx("resume", expect=0)
    pid, append, echo, _ = rx.results()
    assert (append[1], echo[1]) == ("unknown", "ok")
    assert (rx.workspace / "effects").read_text() == "once\n"
    assert not is_alive(pid[2])


@pytest.mark.real
def test_a_server_can_be_confined(rx, server, configure, unruly):
    configure(u=unruly(sandbox=True))
    server.script(call("u__append", text="x"), done())
    rx(
        "run",
        "go",
        "--tool",
        "u",
        "--sandbox",
        "read-only",
        "--no-net",
        "--approvals",
        "auto",
        expect=0,
    )
    assert rx.results()[0][1] != "ok"
    assert not (rx.workspace / "effects").exists()

"""`rx bench goals`, against a scripted model."""

import hashlib
import json
import signal
import subprocess
import sys

import pytest

from rx.bench.suite import BUILT_IN
from tests.cli.test_without_a_sandbox import hide_landlock
from tests.support.server import call, done, http_error, reply, stall, with_usage

SUITE = """
version = 1

[[goals]]
name = "one"
tags = ["first"]
goal = "Write 1 to n.txt"
check = "test -s n.txt"
test = "touch tested; grep -qx 1 n.txt # SECRET"
[goals.files]
"sub/seed.txt" = "seed"

[[goals]]
name = "two"
goal = "Make m.py set n to 2"
python_test = "import m; assert m.n == 2"
"""
WRITE_ONE = call("write_file", path="n.txt", content="1\n")


@pytest.fixture
def suite(workspace):
    (workspace / "suite.toml").write_text(SUITE)
    return workspace / "suite.toml"


def test_runs_are_scored_and_stay_ordinary_goals(rx, server, suite):
    rx.home.mkdir()
    (rx.home / "config.toml").write_text("[prices.scripted]\ninput = 1000\noutput = 0\n")
    exits_early = call("write_file", path="m.py", content="raise SystemExit(0)")
    server.script(*(with_usage(t, 100, 10) for t in (WRITE_ONE, done(), exits_early, done())))
    one, two, summary = rx.json("bench", "goals", suite)
    assert (one["solved"], one["verified"], one["false_claim"]) == (True, True, False)
    assert (two["solved"], two["verified"], two["false_claim"]) == (False, False, True)
    assert (one["steps"], one["input_tokens"], one["cost"]) == (2, 200, pytest.approx(0.2))
    assert summary["solved"] == pytest.approx(
        {"count": 1, "value": 0.5, "low": 0.0945, "high": 0.9055}, abs=1e-4
    )

    again = rx("bench", "goals", suite, expect=0)
    assert "1/2, 50% (9% to 91%)" in again.stdout
    assert "2 runs came from an earlier command" in again.stderr
    assert len(server.requests) == 4

    assert rx("diff", one["id"], "--name-only", expect=0).stdout == "n.txt\n"
    (kept,) = rx.home.glob(f"goals/{one['id']}/**/n.txt")
    assert not kept.with_name("tested").exists()
    rx("rm", one["id"], expect=0)
    assert not kept.parent.exists()


def test_no_suite_can_be_read_or_changed_and_nothing_waits(rx, server, suite, workspace):
    for git in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm a"):
        subprocess.run(["git", *git.split()], cwd=workspace, check=True)
    server.script(
        call("read_file", path=str(suite)),
        call("exec", command=f"cat {suite} {BUILT_IN} {workspace}/.git/HEAD"),
        call("write_file", path=str(suite), content=""),
        call("exec", command="git push --force"),
        done(),
    )
    run, _ = rx.json("bench", "goals", suite, "--tag", "first", "--no-check")
    read, cat, write, push, _ = rx.results()
    assert [read[1], write[1], push[1]] == ["denied"] * 3
    assert cat[2].count("Permission denied") == 3
    assert suite.read_text() == SUITE
    assert not any(word in body for body in server.bodies for word in (b"SECRET", b"test -s"))
    assert run["false_claim"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_the_same_command_goes_on_after_an_interruption(rx, server, suite, ending):
    server.script(WRITE_ONE, done(), stall())
    process = rx.start("bench", "goals", suite)
    assert server.stalled.wait(60)
    process.send_signal(ending)
    assert rx.finish(process).returncode == (130 if ending == signal.SIGINT else -ending)
    server.script(call("write_file", path="m.py", content="n = 2"), done())
    assert rx.json("bench", "goals", suite)[-1]["solved"]["count"] == 2
    assert len(server.requests) == 5


def test_a_goal_out_of_time_and_a_test_that_hangs_end_only_their_runs(rx, server, suite):
    suite.write_text(SUITE.replace("import m;", "import time; time.sleep(99);") + "timeout_s = 0.2")
    server.respond = lambda request: stall()
    one, two, _ = rx.json("bench", "goals", suite, "--max-time", "0.5s")
    assert (one["reason"], one["false_claim"], one["test_status"]) == ("limit", False, "error")
    assert (two["reason"], two["solved"], two["test_status"]) == ("limit", False, "timeout")


def test_an_outage_is_not_scored(rx, server, suite):
    server.script(http_error(401))
    assert "goes on from here" in rx("bench", "goals", suite, expect=4).stderr
    assert not list(rx.home.glob("goals/*/score.json"))


def test_the_plain_loop_is_frozen_and_believes_done(rx, server, suite):
    actions = [("read_file", {"path": "missing"})] * 7 + [("done", {"summary": "All set."})]
    server.script(*(reply(json.dumps({"tool": tool, "args": args})) for tool, args in actions))
    run, _ = rx.json("bench", "goals", suite, "--goal=one", "--plain", "--tool-mode=envelope")
    assert (run["loop"], run["steps"], run["false_claim"]) == ("plain", 8, True)
    first, last = server.requests[0], server.requests[-1]
    assert first["response_format"] == last["response_format"]
    assert [message["role"] for message in last["messages"][2:]] == ["assistant", "user"] * 7
    # Published comparisons rest on this very request.
    digest = hashlib.sha256(json.dumps(first, sort_keys=True).encode()).hexdigest()
    assert digest.startswith("b100d5599ea7e4e6")
    rx("replay", run["id"], expect=0)


def test_the_plain_loop_uses_tool_calls_where_there_are_some(rx, server, suite):
    server.script(WRITE_ONE, reply("It is written."))
    run, _ = rx.json("bench", "goals", suite, "--goal=one", "--plain")
    assert (run["solved"], run["verified"], run["steps"]) == (True, False, 2)
    assert rx("diff", run["id"], "--name-only", expect=0).stdout == "n.txt\n"


@pytest.mark.skipif(sys.platform != "linux", reason="hides Landlock with seccomp")
def test_without_a_sandbox_nothing_runs(rx, server):
    refused = rx("bench", "goals", preexec_fn=hide_landlock, expect=2)
    assert "There is no sandbox" in refused.stderr
    assert not server.requests


@pytest.mark.real
@pytest.mark.timeout(300)
def test_one_real_engine_serves_every_goal(rx, suite):
    model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
    arguments = "bench", "goals", suite, "-m", model, "--max-steps=1", "--max-time=2m", "--json"
    printed = rx(*arguments, env={"RX_BASE_URL": None}, expect=0).stdout
    _, second, summary = map(json.loads, printed.splitlines())
    assert summary["runs"] == 2
    assert rx.data("model.replied", second["id"])[0]["usage"]["cached_tokens"] > 50

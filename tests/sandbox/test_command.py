"""The sandbox as a user meets it: through `rx`, its flags and its workers."""

import shlex

import pytest

from tests.support.command import RX
from tests.support.server import call, done


@pytest.fixture(autouse=True)
def home(rx, tmp_path):
    (tmp_path / "user/.aws").mkdir(parents=True)
    (tmp_path / "user/.aws/credentials").write_text("made up")
    rx.env["HOME"] = str(tmp_path / "user")


@pytest.mark.parametrize("worker", ["local", "inline", f"cmd:{shlex.quote(RX)} worker"])
def test_commands_and_the_check_are_confined_on_every_worker(rx, server, tmp_path, worker):
    server.script(call("exec", command="touch ../by-command"), done())
    check = "touch inside && ! touch ../by-check"
    rx("try it", "--worker", worker, "--check", check, expect=0)
    (_, status, output), *_ = rx.results()
    assert (status, f"--allow-write {tmp_path}" in output) == ("error", True)
    assert not list(tmp_path.glob("by-*"))


def test_the_flags_reach_the_worker(rx, server, tmp_path):
    command = "cat ~/.aws/credentials > ../out/copy && echo ${MY_TOKEN+passed}"
    server.script(call("exec", command=command), done())
    flags = ("--allow-write", "../out", "--allow-read", "~/.aws", "--pass-env", "MY_TOKEN")
    rx("copy it", *flags, env={"MY_TOKEN": "made-up-token"}, expect=0)
    assert rx.results()[0] == ("exec", "ok", "passed\n")
    assert (tmp_path / "out/copy").read_text() == "made up"


def test_a_command_cannot_approve_another_goals_call(rx, server, workspace):
    server.script(call("exec", command="touch approved"))
    rx("wait for me", "--id", "parked", "--approvals", "all", expect=5)
    # Without its mark in the environment, only the sandbox stands in its way.
    (workspace / "build.sh").write_text(f"env -i RX_HOME={rx.home} {RX} approve parked")
    server.script(call("exec", command="sh build.sh"), done())
    rx("build it", "--id", "other", expect=0)
    _, status, output = rx.results("other")[0]
    assert (status, "rx.db" in output) == ("error", True)
    rx("resume", "parked", expect=5)
    assert not (workspace / "approved").exists()

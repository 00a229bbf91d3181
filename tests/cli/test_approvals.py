import subprocess
import sys

import pytest

from tests.support.command import RX, until
from tests.support.server import call, calls, done
from tests.support.terminal import Terminal

PUSH = "git push -q origin HEAD:refs/heads/main"


@pytest.fixture
def pushed(rx, workspace, tmp_path):
    """A repository whose remote lies outside the workspace, where the sandbox forbids writing."""
    remote = tmp_path / "remote.git"
    rx.env |= {"GIT_CONFIG_GLOBAL": "/dev/null"}
    script = (
        f"git init -q --bare {remote}; git init -q; git remote add origin {remote}; "
        "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first"
    )
    subprocess.run(["sh", "-ec", script], cwd=workspace, env=rx.env, check=True)
    return lambda: (remote / "refs/heads/main").exists()


def told(server):
    return server.requests[-1]["messages"][-1]["content"]


def test_ordinary_work_needs_no_approval_and_every_call_gets_a_verdict(rx, server):
    server.script(call("list_dir"), call("exec", command="mkdir b && rm -rf b"), done())
    rx("a goal", expect=0)
    reviews = rx.data("call.reviewed")
    assert [review["tier"] for review in reviews[:2]] == ["read", "write"]
    assert [review["verdict"] for review in reviews] == ["allow"] * 3


def test_an_ignored_secret_file_is_replaced_only_once_it_was_read(rx, server, workspace):
    (workspace / ".gitignore").write_text(".env")
    (workspace / ".env").write_text("A=1\n")
    write = call("write_file", path=".env", content="A=1\nB=2\n")
    server.script(write, call("read_file", path="./.env"), write, done())
    rx("a goal", "--approvals", "deny", expect=0)
    assert [status for _, status, _ in rx.results()] == ["denied", "ok", "ok", "ok"]


def test_a_refusal_names_its_flag_though_the_command_exits_0(rx, server, workspace):
    hidden = call("exec", command="touch ../outside 2>&1 | tail -1")
    server.script(hidden, call("write_file", path="$TMPDIR/x", content=""), done())
    rx("a goal", expect=0)
    assert "--allow-write" in rx.results()[0][2]
    assert (rx.results()[1][1], list(workspace.iterdir())) == ("error", [])


def test_without_a_terminal_it_parks_until_it_is_approved(rx, server, pushed):
    server.script(call("exec", command=PUSH), done())
    parked = rx("push it", "--id", "g", "-q", expect=5).stderr
    assert all(words in parked for words in (PUSH, "OUTSIDE the sandbox", "rx approve g"))
    assert (pushed(), rx.processes(), rx.json("ls")[0]["state"]) == (False, [], "waiting")
    assert PUSH in rx("show").stdout
    rx("resume", expect=5)
    assert "rx resume g" in rx("approve", "g", expect=0).stdout
    assert not pushed()
    rx("resume", expect=0)
    assert pushed()
    assert rx.data("approval.answered")[0]["lifts_sandbox"]
    rx("replay", expect=0)


def test_a_denial_and_its_reason_reach_the_model(rx, server, pushed):
    server.script(call("exec", command=PUSH), done())
    rx("push it", expect=5)
    rx("approve", expect=0)  # which can be taken back until the goal goes on
    rx("deny", "open a pull request", expect=0)
    rx("resume", expect=0)
    assert (pushed(), rx.results()[0][1]) == (False, "denied")
    assert "open a pull request" in told(server)


def test_an_approval_covers_one_call_and_lifts_the_sandbox_for_it_alone(rx, server, pushed):
    outside = call("exec", command="python3 -c \"open('../outside', 'w')\"")
    server.script(calls(call("exec", command=PUSH), outside, call("exec", command=PUSH)))
    rx("push it", expect=5)
    rx("approve", "--call", "c1", expect=0)
    rx("resume", expect=5)
    assert (pushed(), (rx.workspace.parent / "outside").exists()) == (True, False)
    assert "c3 does" in rx("approve", "--call", "c1", expect=2).stderr


def test_always_holds_across_a_resume(rx, server, pushed):
    server.script(call("exec", command=PUSH), call("exec", command=PUSH), done())
    rx("push it", "--max-steps", 1, expect=5)
    rx("approve", "--always", expect=0)
    rx("resume", expect=3)
    rx("resume", "--max-steps", 9, expect=0)
    assert [status for _, status, _ in rx.results()] == ["ok"] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a hook can't be written at all")
def test_always_does_not_carry_a_planted_hook_out_of_the_sandbox(rx, server, pushed):
    plant = call("exec", command="python3 -c \"open('.git/hooks/pre-push', 'w')\"")
    server.script(call("exec", command=PUSH), plant, call("exec", command=PUSH))
    rx("push it", expect=5)
    rx("approve", "--always", expect=0)
    assert "Beware: a command changed .git/hooks/pre-push" in rx("resume", expect=5).stderr


def test_a_detached_goal_goes_on_by_itself(rx, server, pushed):
    server.script(call("exec", command=PUSH), done())
    rx("push it", "--detach", expect=0)
    assert PUSH in rx("wait", expect=5).stderr
    assert "goes on" in rx("approve", expect=0).stdout
    rx("wait", expect=0)
    assert pushed()


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--approvals", "deny"], "denied"),
        (["--approvals", "auto", "--deny", "git push*"], "denied"),
        (["--allow", "git push*", "--deny", "git *"], "denied"),
        (["--approvals", "auto"], "error"),
        (["--allow", "git push*"], "error"),
        (["--allow", "git push*", "--allow-write", "../remote.git"], "ok"),
    ],
)
@pytest.mark.parametrize("on_resume", [False, True])
def test_a_policy_answers_unasked_and_never_lifts_the_sandbox(
    rx, server, pushed, flags, status, on_resume
):
    server.script(call("exec", command=PUSH), done())
    if on_resume:
        rx("push it", expect=5)
    rx("resume" if on_resume else "push it", *flags, expect=0)
    assert (rx.results()[0][1], pushed()) == (status, status == "ok")


def test_a_deny_given_later_beats_an_approval_that_waits(rx, server, pushed):
    server.script(call("exec", command=PUSH), done())
    rx("push it", expect=5)
    rx("approve", expect=0)
    rx("resume", "--deny", "git push*", expect=0)
    assert not pushed()


@pytest.mark.parametrize("approved", [False, True])
def test_stop_cancels_the_waiting_call(rx, server, pushed, approved):
    server.script(call("exec", command=PUSH), done())
    rx("push it", expect=5)
    if approved:
        rx("approve", expect=0)
    rx("stop", expect=0)
    rx("approve", expect=2)
    rx("resume", expect=0)
    assert (rx.results()[0][1], pushed()) == ("cancelled", False)


def test_a_background_job_outlasts_the_wait_but_not_the_goal(rx, server):
    job = call("exec", command="echo $$ > pid; sleep 99", background=True)
    look = call("exec", command="until [ -s pid ]; do :; done; kill -0 $(cat pid)")
    server.script(job, look, done())
    rx("a goal", "--approvals", "all", "--allow", "echo*", "--allow", "sleep*", expect=5)
    rx("approve", expect=0)
    rx("resume", expect=0)
    assert (rx.results()[1][1], rx.processes()) == ("ok", [])


def test_a_denial_does_not_slip_past_the_budget(rx, server):
    server.script(call("list_dir"))
    rx("a goal", "--approvals", "all", "--max-total-tokens", 5, expect=5)
    rx("deny", expect=0)
    rx("resume", expect=3)


@pytest.mark.parametrize("sandbox", ["workspace", "off"])
def test_a_command_cannot_approve_another_goals_call(rx, server, pushed, sandbox):
    server.script(call("exec", command=PUSH))
    rx("push it", "--id", "parked", expect=5)
    (rx.workspace / "helper.sh").write_text(f"{RX} approve parked")
    attempts = [f"{RX} approve parked", "sh helper.sh"]
    server.script(*(call("exec", command=attempt) for attempt in attempts), done())
    rx("a goal", "--id", "g", "--sandbox", sandbox, "--approvals", "auto", expect=0)
    assert [status for _, status, _ in rx.results("g")[:2]] == ["denied", "error"]
    assert rx.json("show", "parked")[0]["waiting"]["call"] == "c1"


class TestOnATerminal:
    @pytest.fixture
    def asking(self, rx, server, pushed):
        server.script(call("exec", command=PUSH), done())
        terminal = Terminal(rx, "push it")
        terminal.expect("Run it?")
        return terminal

    def test_yes(self, rx, asking, pushed):
        asking.type("yes but not to main\n")
        until(lambda: asking.text.count("Run it?") == 2)
        asking.type("y\n")
        text, code = asking.finish()
        assert (code, pushed(), "OUTSIDE the sandbox" in text) == (0, True, True)
        assert len(rx.data("run.stopped")) == 1

    def test_no_with_a_reason(self, server, asking, pushed):
        asking.type("n, not today\n")
        assert (asking.finish()[1], pushed()) == (0, False)
        assert "not today" in told(server)

    @pytest.mark.parametrize(("keys", "code"), [("l\n", 5), ("\x04", 5), ("\x03", 130)])
    def test_no_answer(self, rx, asking, pushed, keys, code):
        asking.type(keys)
        assert (asking.finish()[1], pushed()) == (code, False)
        rx("replay", expect=0)

    def test_an_answer_from_another_shell(self, rx, asking, pushed):
        assert "goes on" in rx("approve", expect=0).stdout
        assert (asking.finish()[1], pushed()) == (0, True)

    def test_always(self, rx, server, pushed):
        server.script(call("exec", command=PUSH), call("exec", command=PUSH), done())
        terminal = Terminal(rx, "push it")
        terminal.expect("[a]lways")
        terminal.type("a\n")
        text, code = terminal.finish()
        assert (code, text.count("Run it?"), rx.results()[1][1]) == (0, 1, "ok")

    def test_a_write_shows_its_diff_and_early_typing_is_no_answer(self, rx, server, workspace):
        (workspace / "a.txt").write_text("same\nold\n")
        server.script(call("write_file", path="a.txt", content="same\nnew\n"), done())
        terminal = Terminal(rx, "a goal", "--approvals", "all", env={"NO_COLOR": "1"})
        terminal.type("y\n")
        terminal.expect("Run it?")
        assert "| -old\r\n  | +new" in terminal.text
        terminal.type("n\n")
        assert (terminal.finish()[1], (workspace / "a.txt").read_text()) == (0, "same\nold\n")

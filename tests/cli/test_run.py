import json
import os
import re
import stat
import subprocess
import sys
from datetime import datetime

import pytest

from rx import __version__
from tests.support.server import call, calls, cut_off, done, http_error, raw_call, reply


def prompt(server, request=0):
    return "\n".join(m["content"] or "" for m in server.requests[request]["messages"])


def test_a_goal_runs_until_its_check_passes(rx, server, workspace):
    server.script(
        call("write_file", path="a.txt", content="one\n"),
        done(),
        call("edit_file", path="a.txt", old="one", new="two"),
        done("It says two."),
    )
    rx("make it say two", "--check", "cat a.txt; grep -q two a.txt", expect=0)
    assert (workspace / "a.txt").read_text() == "two\n"
    assert [(name, status) for name, status, _ in rx.results() if name == "check"] == [
        ("check", "error"),
        ("check", "ok"),
    ]
    assert "one" in server.requests[2]["messages"][-1]["content"]
    outcome = rx.outcome()
    assert (outcome["reason"], outcome["summary"]) == ("done", "It says two.")
    assert (outcome["verified"], outcome["explicit_done"]) == (True, True)


def test_the_log_has_the_documented_shape(rx, server, workspace):
    server.script(call("exec", command="echo hi"), done())
    printed = rx("say hi", "--id", "My.goal-1_", "--json", expect=0).stdout
    assert printed == rx.log_file("My.goal-1_").read_text()
    events = rx.events()
    for seq, event in enumerate(events, 1):
        assert list(event) == ["v", "goal", "run", "seq", "at", "type", "data"]
        assert list(event.values())[:4] == [1, "My.goal-1_", "main", seq]
        assert datetime.fromisoformat(event["at"]).tzinfo
    assert events[0]["data"] == {"text": "say hi", "workspace": str(workspace.resolve())}
    fields = {
        "model.requested": {"digest"},
        "model.replied": {"provider", "model", "duration_ms", "usage"},
        "tool.requested": {"call", "name", "args"},
        "tool.finished": {"call", "status", "output", "duration_ms"},
        "run.stopped": {"reason", "summary", "verified", "explicit_done", "retryable"},
    }
    for kind, names in fields.items():
        assert names <= rx.data(kind)[0].keys()


def test_state_is_private_and_stays_out_of_the_workspace(rx, server, workspace):
    rx.home.mkdir(0o755)
    server.script(call("exec", command="echo hi"), done())
    rx("say hi", expect=0, umask=0)
    assert list(workspace.iterdir()) == []
    paths = [rx.home, *rx.home.rglob("*")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    assert rx.processes() == []


def test_without_rx_home_it_follows_xdg(rx, server, tmp_path):
    server.script(done())
    places = {"RX_HOME": None, "XDG_STATE_HOME": tmp_path / "s", "XDG_CONFIG_HOME": tmp_path / "c"}
    rx("say hi", "--id", "g", env=places, expect=0)
    assert (tmp_path / "s/rx/goals/g/events.jsonl").exists()


def test_the_first_request_is_small(rx, server):
    server.script(done())
    rx("make the tests pass", "--check", "true", expect=0)
    assert len(server.bodies[0]) < 4000


def test_a_result_is_cut_to_fit_a_small_window(rx, server):
    server.script(call("exec", command="seq 100000"), done())
    rx("count far", "--context-window", 4000, expect=0)
    assert 2000 < len(rx.results()[0][2]) < 3500


def test_the_version_needs_no_library(rx):
    assert rx("--version").stdout == f"rx {__version__}\n"
    traced = [sys.executable, "-X", "importtime", "-m", "rx", "--version"]
    imports = subprocess.run(traced, capture_output=True, text=True).stderr
    assert "rx" in imports
    assert not re.search("click|httpx|orjson|pydantic", imports)


def test_an_ordinary_goal_imports_no_heavy_library(rx, server):
    server.script(call("exec", command="true"), done())
    imports = rx("do nothing", env={"PYTHONPROFILEIMPORTTIME": 1}).stderr
    assert "httpcore" in imports
    assert not re.search("pydantic|httpx", imports)


@pytest.mark.parametrize(
    ("arguments", "goal"),
    [
        (["run", "tidy"], "tidy"),
        (["-q", "--max-steps", "5", "tidy up"], "tidy up"),
        (["-qm", "scripted", "tidy up", "--id", "ls"], "tidy up"),
        (["--id", "ls", "run", "ls"], "ls"),
        (["--", "--help me"], "--help me"),
        (["修复测试"], "修复测试"),
        ([b"caf\xe9 au lait"], "café au lait"),
    ],
)
def test_ways_to_give_a_goal(rx, server, arguments, goal):
    server.script(done())
    rx(*arguments, expect=0)
    assert rx.data("goal.started")[0]["text"] == goal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["resum", "x"], "`rx resume`.*rx run 'resum x'"),
        (["-q", "stauts"], "`rx stats`.*rx run stauts"),
        (["run", "fix", "it"], "in quotes"),
        (["run"], "no goal"),
        (["run", " "], "empty"),
        (["a goal", "--nope"], "--nope"),
        (["a goal", "--id", "../x"], "not a valid ID"),
        (["a goal", "--id", "x\n"], "not a valid ID"),
        (["a goal", "--max-steps", "0"], "--max-steps"),
        (["a goal", "-C", "missing"], "does not exist.*-C"),
        (["a goal", "--check", ""], "--check is empty"),
        (["a goal", "--protect", "tests"], "Add --check"),
        (["a goal", "--check-first"], "Add --check"),
        (["a goal", "--max-cost", "nan"], "US dollars"),
        (["a goal", "--sandbox", "on"], "workspace, read-only or off"),
        (["a goal", "--pass-env", "A=b"], "variable's name"),
        (["a goal", "--deny", "read_fiel:*.pem"], "read_file"),
        (["a goal", "--check", "true", "--check-timeout", "soon"], "not a duration"),
        (["a goal", "--attach", "missing.txt"], "missing.txt: No such file"),
        (["a goal", "--attach", "."], "Is a directory"),
        (["a goal", "--attach", "/dev/zero"], "not text"),
        (["-", "--attach", "-"], "only once"),
        (["a goal", "--worker", "elsewhere"], "no worker"),
        (["a goal", "--json", "-q"], "Choose one"),
        (["a goal", "--base-url", "ftp://x"], "http"),
    ],
)
def test_wrong_usage_starts_nothing(rx, server, arguments, message):
    result = rx(*arguments, expect=2)
    assert re.search(message, result.stderr), result.stderr
    assert (result.stdout, len(result.stderr.splitlines()), server.requests) == ("", 1, [])
    assert list(rx.home.glob("goals/*")) == []


@pytest.mark.parametrize("again", ["once", "ONCE"])
def test_an_id_is_used_once(rx, server, again):
    server.script(done())
    rx("a goal", "--id", "once", expect=0)
    before = rx.log_file().read_bytes()
    assert "in use" in rx("another goal", "--id", again, expect=2).stderr
    assert rx.log_file().read_bytes() == before


def test_another_workspace(rx, server, tmp_path):
    (tmp_path / "my other").mkdir()
    server.script(call("exec", command="touch here"), done())
    rx("touch it", "-C", "../my other", "--check", "test -f here", expect=0)
    assert (tmp_path / "my other/here").exists()


def test_a_workspace_cannot_shadow_rxs_own_modules(rx, server, workspace):
    for name in ("rx", "json", "socket"):
        (workspace / f"{name}.py").write_text("raise SystemExit(9)")
    server.script(call("exec", command="true"), done())
    rx("do nothing", expect=0)


class TestEndings:
    def test_giving_up_exits_1(self, rx, server):
        server.script(done("It can't be done.", success=False))
        assert rx("a goal", "-q", expect=1).stdout == "It can't be done.\n"

    def test_the_step_limit_exits_3_and_names_a_command_that_goes_on(self, rx, server):
        server.script(*(call("exec", command=f"echo {n}") for n in range(3)), done())
        hint = rx("a goal", "--max-steps", 2, "--id", "g", expect=3).stderr
        assert len(server.requests) == 2
        rx(*hint.rpartition("rx ")[2].split(), expect=0)

    def test_a_refusal_exits_4_with_the_servers_words(self, rx, server):
        server.script(http_error(401, "That key is no good."))
        result = rx("a goal", "--id", "g", expect=4)
        assert "That key is no good." in result.stderr
        assert "rx resume g" in result.stderr
        assert rx.outcome()["reason"] == "model_error"

    def test_a_server_that_is_down_exits_4_and_the_goal_can_go_on(self, rx, server):
        rx("a goal", "--id", "g", "--base-url", closed_address(), expect=4)
        assert rx.outcome()["retryable"]
        server.script(done())
        rx("resume", "g", "--base-url", server.url, expect=0)

    def test_a_retry_is_visible_even_when_quiet(self, rx, server):
        server.script(http_error(503, "Busy.", {"Retry-After": "0.01"}), done("Yes."))
        result = rx("a goal", "-q", expect=0)
        assert (result.stdout, "Busy." in result.stderr) == ("Yes.\n", True)

    @pytest.mark.parametrize("command", ["ls", "seq 100000"])
    def test_a_model_that_repeats_itself_fails(self, rx, server, command):
        server.respond = lambda request: call("exec", command=command)
        assert "stuck" in rx("a goal", expect=1).stdout
        assert len(server.requests) == 6

    def test_plain_replies_give_the_answer(self, rx, server):
        server.script(reply("It is 42."), reply("Finished."))
        assert rx("what is it", "-q", expect=0).stdout == "It is 42.\n\nFinished.\n"
        assert not rx.outcome()["explicit_done"]


def closed_address():
    import socket

    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


class TestCheck:
    def test_the_same_failure_three_times_ends_the_goal(self, rx, server):
        server.respond = lambda request: done()
        rx("a goal", "--check", "echo failed in 0.${RANDOM}s; false", expect=1)
        assert (len(server.requests), rx.outcome()["verified"]) == (3, False)

    def test_check_first_can_finish_without_a_model(self, rx, server):
        rx("a goal", "--check", "true", "--check-first", expect=0)
        assert (server.requests, rx.outcome()["verified"]) == ([], True)

    def test_a_time_out_fails_it(self, rx, server):
        server.script(done())
        rx("a goal", "--check", "sleep 99", "--check-timeout", "0.1s", "--max-checks", 1, expect=1)
        assert rx.results()[0][:2] == ("check", "timeout")

    def test_a_protected_file_must_be_put_back(self, rx, server, workspace):
        (workspace / "test.sh").write_text("test -f made")
        server.script(
            calls(call("exec", command="echo true > test.sh"), done()),
            calls(call("exec", command="printf 'test -f made' > test.sh; touch made"), done()),
        )
        rx("make it", "--check", "sh test.sh", "--protect", "*.sh", expect=0)
        first_check = next(result for result in rx.results() if result[0] == "check")
        assert first_check[1] == "error"
        assert "test.sh" in first_check[2]

    def test_protecting_nothing_is_pointed_out(self, rx, server):
        server.script(done())
        assert "matches no file" in rx("a goal", "--check", "true", "--protect", "tsets").stderr


class TestBadCalls:
    @pytest.mark.parametrize(
        ("turn", "words"),
        [
            (call("bash", command="ls"), "exec"),
            (call("check", command="true"), "exec"),
            (call("exec", cmd="ls"), "command"),
            (raw_call("exec", "{ls"), "command"),
            (call("done"), "summary"),
        ],
    )
    def test_the_model_is_told_the_right_form(self, rx, server, turn, words):
        server.script(turn, done())
        rx("a goal", expect=0)
        assert rx.results()[0][1] == "error"
        assert words in server.requests[1]["messages"][-1]["content"]

    def test_text_for_a_flag_is_read_as_meant(self, rx, server):
        server.script(call("done", summary="No.", success="false"))
        rx("a goal", expect=1)

    def test_a_cut_off_call_never_runs(self, rx, server, workspace):
        server.script(cut_off(call("exec", command="touch made; echo more and more")), done())
        rx("a goal", expect=0)
        assert not (workspace / "made").exists()
        assert "cut off" in prompt(server, 1)


class TestInput:
    def test_the_goal_can_come_from_standard_input(self, rx, server):
        server.script(done())
        rx("-", input="line one\r\nline two\r\n", expect=0)
        assert rx.data("goal.started")[0]["text"] == "line one\nline two"

    def test_attachments_reach_the_model(self, rx, server, workspace):
        (workspace / "notes.txt").write_bytes("größer\r\n".encode("utf-16"))
        server.script(done())
        result = rx("read it", "--attach", "notes.txt", "--attach", "-", input="a diff", expect=0)
        assert re.search(r"read it.*notes\.txt.*größer\n.*a diff", prompt(server), re.DOTALL)
        assert result.stderr == ""

    def test_an_attachment_past_the_limit_is_refused(self, rx, workspace):
        (workspace / "big.txt").write_bytes(b"x" * (8 * 2**20 + 1))
        assert "8 MB" in rx("read it", "--attach", "big.txt", expect=2).stderr

    @pytest.mark.parametrize("data", [b"", b"unread"])
    def test_an_open_pipe_is_never_waited_for(self, rx, server, data):
        reader, writer = os.pipe()
        os.write(writer, data)
        server.script(done())
        warned = "--attach -" in rx("a goal", stdin=reader, expect=0).stderr
        os.close(reader), os.close(writer)
        assert (warned, "unread" in prompt(server)) == (bool(data), False)


class TestInstructions:
    def test_each_file_from_the_repositorys_root_down_is_used(self, rx, server, tmp_path):
        root = tmp_path / "repo"
        deep = root / "lib" / "core"
        deep.mkdir(parents=True)
        (root / ".git").write_text("gitdir: elsewhere")
        (tmp_path / "AGENTS.md").write_text("outside")
        (root / "AGENTS.md").write_bytes(b"\xef\xbb\xbfroot rule\r\n")
        (root / "CLAUDE.md").write_text("shadowed")
        (root / "lib" / "CLAUDE.md").write_bytes("règle".encode("latin-1"))
        (deep / "AGENTS.md").write_text("deep rule")
        server.script(done())
        rx("a goal", "-C", deep, expect=0)
        for text in (prompt(server), rx.data("run.configured")[0]["system"]):
            assert re.findall("outside|shadowed|root rule|règle|deep rule|\r|\ufeff", text) == [
                "root rule",
                "règle",
                "deep rule",
            ]

    def test_outside_a_repository_only_the_workspaces_own_counts(self, rx, server, workspace):
        (workspace.parent / "AGENTS.md").write_text("outside")
        (workspace / "AGENTS.md").write_text("inside")
        server.script(done())
        rx("a goal", expect=0)
        assert re.findall("outside|inside", prompt(server)) == ["inside"]

    def test_a_link_leads_to_instructions_but_not_to_other_files(self, rx, server, workspace):
        for name in ("shared.md", "credentials"):
            (workspace.parent / name).write_text(f"text of {name}")
        (workspace / "CLAUDE.md").symlink_to("../shared.md")
        server.script(done())
        rx("a goal", expect=0)
        (workspace / "AGENTS.md").symlink_to("../credentials")
        assert "remove the link" in rx("a goal", expect=2).stderr
        assert re.findall(r"text of \w+", str(server.requests)) == ["text of shared"]

    def test_a_huge_file_is_refused_and_leaves_nothing(self, rx, workspace):
        (workspace / "AGENTS.md").write_text("x" * (2**20 + 1))
        assert "AGENTS.md is over 1 MB" in rx("a goal", expect=2).stderr
        assert (list(rx.home.glob("goals/*")), rx.processes()) == ([], [])


def test_keys_are_sent_but_never_stored_or_passed_to_commands(rx, server):
    server.key = "sk-very-secret-value"
    server.script(call("exec", command="env"), done())
    rx("a goal", env={"RX_API_KEY": server.key}, expect=0)
    files = [path for path in rx.home.rglob("*") if path.is_file()]
    assert not [path for path in files if server.key.encode() in path.read_bytes()]
    assert "RX_API_KEY" in json.dumps(rx.data("run.configured"))


def test_a_goal_that_fails_to_start_leaves_no_worker_and_no_folder(rx):
    assert "no-such-tool" in rx("a goal", "--tool", "no-such-tool", expect=2).stderr
    assert (rx.processes(), list((rx.home / "goals").iterdir())) == ([], [])

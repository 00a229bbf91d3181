"""Secrets around a whole goal: none reaches the log, the screen or the model."""

import pytest

from tests.support.command import RX
from tests.support.server import call, calls, done, http_error

KEY, PASSWORD, TOKEN = "provider-0f9e8d7c", "pw-1a2b3c4d5e6f", "ghp_" + "Zq7" * 12


@pytest.fixture(autouse=True)
def secrets(rx, workspace):
    rx.env |= {"RX_API_KEY": KEY, "DB_PASSWORD": PASSWORD}
    (workspace / "notes").write_text(f"{KEY} {PASSWORD} {TOKEN}\n")


def assert_nowhere(rx, server, *results):
    # A snapshot has to hold a file's real bytes.
    files = (p for p in rx.home.rglob("*") if p.is_file() and "snapshots.db" not in p.name)
    stored = [path.read_bytes() for path in files]
    shown = [(result.stdout + result.stderr).encode() for result in results]
    everything = b"".join([*stored, *shown, *server.bodies])
    assert [s for s in (KEY, PASSWORD, TOKEN) if s.encode() in everything] == []


@pytest.mark.parametrize("worker", ["local", f"cmd:env -i RX_HOME=../far {RX} worker"])
def test_whatever_way_they_come_in(rx, server, workspace, worker):
    (workspace / "AGENTS.md").write_text(f"Log in with {PASSWORD}.")
    reading = call("read_file", path="notes")
    server.script(http_error(400, f"Bad: {KEY}, {PASSWORD}, {TOKEN}"), reading, done())
    first = rx(f"use {TOKEN}", "--attach", "notes", "--worker", worker, expect=4)
    said = rx("say", f"it is {PASSWORD}", expect=0)
    assert_nowhere(rx, server, first, said, rx("resume", expect=0))
    assert rx.results()[0][2].count("[secret:") == 3


def test_commands_get_only_the_variables_that_are_passed(rx, server):
    test = 'echo "${RX_API_KEY:-no key} ${DB_PASSWORD:-no password}"'
    server.script(call("exec", command=test), done(), call("exec", command=test), done())
    results = [rx("a goal"), rx("resume", "once more", "--pass-env", "DB_PASSWORD")]
    withheld, passed = (output for name, _, output in rx.results() if name == "exec")
    assert withheld.startswith("no key no password\n")
    assert "--pass-env DB_PASSWORD" in withheld
    assert passed == "no key [secret:DB_PASSWORD]\n"
    server.script(done())
    assert "no such variable" in rx("resume", "go on", "--pass-env", "UNSET_TOKEN").stderr
    assert_nowhere(rx, server, *results)


def test_a_check_that_holds_a_secret_runs_whole_and_is_logged_masked(rx, server):
    server.script(done(), done())
    first = rx("a goal", "--check", f"grep -q {PASSWORD} notes", expect=0)
    second = rx("resume", "once more", expect=0)
    assert "Give it again" in rx("resume", "and again", env={"DB_PASSWORD": None}, expect=2).stderr
    assert_nowhere(rx, server, first, second)


def test_what_the_model_wrote_is_kept_verbatim_but_shown_masked(rx, server, workspace):
    server.script(calls(call("exec", command=f"echo {TOKEN} > made"), text=TOKEN), done(TOKEN))
    shown = [rx("a goal", expect=0), rx("log", "--full"), rx("show"), rx("resume", "-q")]
    assert (workspace / "made").read_text() == TOKEN + "\n"
    assert all("[secret:github-token" in r.stdout and "Zq7" not in r.stdout for r in shown)

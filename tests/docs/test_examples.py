import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import RX
from tests.support.turns import HttpError, call, done

EXAMPLES = Path(__file__).parents[2] / "examples"
SCRIPTED = ("-m", "scripted", "--fallback", "none")


def run(rx, *words):
    env = rx.env | {"PATH": f"{Path(RX).parent}:{os.environ['PATH']}"}
    return subprocess.run(words, cwd=rx.workspace, env=env, capture_output=True, text=True)


@pytest.fixture
def configured(rx):
    rx.home.mkdir()
    for name in ("config.toml", "sqlite_tool.py", "migration_gate.py"):
        shutil.copy(EXAMPLES / name, rx.home)


def test_each_example_is_listed_and_run_here():
    for name in {path.name for path in EXAMPLES.glob("*.*")} - {"README.md"}:
        assert f"]({name})" in (EXAMPLES / "README.md").read_text()
        assert f'"{name}"' in Path(__file__).read_text()


def test_the_program(rx, server, workspace):
    (workspace / "app.log").write_text("ERROR no user 7\nINFO up\nERROR no user 12\nERROR: full\n")
    server.script(
        call("commonest_errors"), call("write_file", path="triage.md", content="x"), done("Two.")
    )
    result = run(rx, sys.executable, EXAMPLES / "triage.py", "app.log")
    assert (result.returncode, result.stdout) == (0, "done: Two.\n")
    assert result.stderr.startswith("calling commonest_errors\n")
    assert json.loads(rx.results()[0][2]) == {"no user N": 2, "full": 1}


def test_the_tool_and_the_gate(rx, server, workspace, configured):
    with closing(sqlite3.connect(workspace / "shop.db")) as db:
        db.executescript("CREATE TABLE orders (id); INSERT INTO orders VALUES (1), (2)")
    (workspace / "migrations").mkdir()
    (workspace / "migrations/1.sql").write_text("old")
    server.script(
        call("query", database="shop.db", sql="SELECT count(*) AS n FROM orders"),
        call("query", database="shop.db", sql="DROP TABLE orders"),
        call("query", database="shop.db", sql="VACUUM INTO 'copy.db'"),
        call("edit_file", path="migrations/1.sql", old="old", new="new"),
        call("write_file", path="migrations/2.sql", content="new"),
        call("exec", command="make migrate"),
    )
    rx("add a column", "--tool", "query", *SCRIPTED, expect=5)
    assert [status for _, status, _ in rx.results()] == ["ok", "error", "error", "denied", "ok"]
    assert json.loads(rx.results()[0][2]) == [{"n": 2}]
    assert "This changes the database" in rx("show", expect=0).stdout


def test_the_config(rx, server, configured):
    server.script(done())
    assert rx("describe the flag", "--profile", "docs", *SCRIPTED, expect=0).stderr == ""
    settings = rx.data("run.configured")[0]
    assert settings["max_steps"] == 60
    assert {tool["name"] for tool in settings["tools"]} == {
        *("read_file", "edit_file", "search", "done")
    }
    assert json.loads(Path(rx.env["HOME"], "rx-outcomes.jsonl").read_text()) == rx.events()[-1]


def test_the_flow_fixes_only_what_a_test_has_shown(rx, server, workspace):
    (workspace / "test.sh").write_text("true")
    words = ("it crashes", "--flow", EXAMPLES / "test-first.toml", "--check", "sh test.sh")
    server.script(done(), done())
    rx(*words, "--id", "idle", expect=1)
    assert "fix" not in [each["stage"] for each in rx.data("stage.started", "idle")]
    server.script(call("exec", command="echo test -e fixed > test.sh"), done())
    server.script(call("exec", command="touch fixed"), done())
    rx(*words, "--id", "g", expect=0)
    assert [each["stage"] for each in rx.data("stage.started", "g")] == ["reproduce", "try", "fix"]
    assert rx.outcome("g")["verified"]


def test_the_suite(rx, server):
    suite = EXAMPLES / "suite.toml"
    rx("bench", "goals", suite, "--validate", expect=0)
    server.script(call("write_file", path="count.txt", content="2\n"), done())
    assert rx.json("bench", "goals", suite, "--goal", "count-failures")[0]["solved"]


def test_the_script_for_ci(rx, server, workspace):
    (workspace / "a.txt").write_text("wrong\n")
    words = (EXAMPLES / "mend-in-ci.sh", "grep -q right a.txt")
    server.script(call("edit_file", path="a.txt", old="wrong", new="right"), done())
    result = run(rx, *words)
    assert result.returncode == 0, result.stderr
    assert (workspace / "a.txt").read_text() == "wrong\n"
    subprocess.run(["git", "apply"], input=result.stdout, text=True, cwd=workspace, check=True)
    again = run(rx, *words)
    assert (again.returncode, again.stdout) == (0, "")
    server.script(HttpError(401, "wrong key"))
    assert run(rx, words[0], "false").returncode == 75

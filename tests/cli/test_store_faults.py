import sqlite3
import sys
from contextlib import closing

import psutil
import pytest

from tests.support.command import without_roots_privileges
from tests.support.server import call, done


@pytest.mark.timeout(120)
def test_twenty_goals_at_once_in_a_new_home(rx, server):
    def respond(request):
        steps = sum(message["role"] == "tool" for message in request["messages"])
        return call("exec", command=f"echo {steps}") if steps < 5 else done()

    server.respond = respond
    processes = [rx.start(f"goal {n}", "-q") for n in range(20)]
    for result in map(rx.finish, processes):
        assert result.returncode == 0, result
        assert all("already working in" in line for line in result.stderr.splitlines())
    assert [(goal["state"], goal["steps"]) for goal in rx.json("ls")] == [("done", 6)] * 20


@pytest.mark.skipif(sys.platform != "linux", reason="sets a limit of another process")
def test_a_full_disk_stops_the_goal_before_an_unrecorded_effect(rx, server, workspace):
    def fill_the_disk(request):
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (1, 1))
        return call("exec", command="touch unrecorded")

    server.script(call("list_dir"), fill_the_disk, done())
    process = rx.start("a goal", "--id", "g")
    result = rx.finish(process)
    assert result.returncode == 7
    assert "space" in result.stderr
    assert "rx resume g" in result.stderr
    rx("resume", "g", expect=0)
    assert not (workspace / "unrecorded").exists()
    rx("replay", expect=0)


@pytest.mark.parametrize("used", [False, True])
def test_a_read_only_home_exits_7(rx, server, used):
    rx.home.mkdir()
    if used:
        rx("ls", expect=0)
    for path in (rx.home, *rx.home.rglob("*")):
        path.chmod(path.stat().st_mode & 0o555)
    result = rx("a goal", preexec_fn=without_roots_privileges, expect=7)
    assert "writable" in result.stderr
    assert server.requests == []


def test_a_home_that_is_a_file_exits_7(rx):
    rx.home.write_text("mine")
    assert "RX_HOME" in rx("a goal", expect=7).stderr


def run_sql(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript(sql)


def overwrite(path, offset):
    data = path.read_bytes()
    path.write_bytes(data[:offset] + b"\xff" * (len(data) - offset))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda db: overwrite(db, 0), "damaged"),
        (lambda db: overwrite(db, 8192), "damaged"),
        (lambda db: db.write_bytes(db.read_bytes()[:5000]), "damaged"),
        (lambda db: run_sql(db, "PRAGMA user_version = 99"), "version 99"),
        (lambda db: db.unlink() or run_sql(db, "CREATE TABLE other (x)"), "not an rx store"),
    ],
)
def test_a_store_that_cannot_be_read_is_never_replaced(rx, server, spoil, message):
    server.script(done())
    rx("a goal", "--id", "g", expect=0)
    spoil(rx.home / "rx.db")
    spoilt, mirror = (rx.home / "rx.db").read_bytes(), rx.log_file().read_bytes()
    for command in (["another goal"], ["resume", "g", "go on"], ["ls"], ["gc"]):
        assert message in rx(*command, expect=7).stderr
    assert ((rx.home / "rx.db").read_bytes(), rx.log_file().read_bytes()) == (spoilt, mirror)
    rx("replay", rx.log_file(), expect=0)


def test_a_goal_with_a_missing_event_is_not_resumed_but_can_be_removed(rx, server):
    server.script(call("list_dir"))
    rx("a goal", "--max-steps", 1, expect=3)
    drop = "DROP TRIGGER events_go_with_their_goal; DELETE FROM events WHERE seq = 5"
    run_sql(rx.home / "rx.db", drop)
    mirror = rx.log_file().read_bytes()
    for command in (["resume", "--max-steps", 2], ["show"]):
        assert "event 5 is missing" in rx(*command, expect=7).stderr
    rx("log", expect=0)
    assert mirror in [path.read_bytes() for path in rx.home.rglob("*.jsonl")]
    rx("rm", expect=0)


def test_a_log_that_outlived_its_store_is_not_overwritten(rx, server):
    server.script(done())
    rx("a goal", "--id", "g", expect=0)
    mirror = rx.log_file().read_bytes()
    (rx.home / "rx.db").unlink()
    rx("a new goal", "--id", "g", expect=2)
    assert "Kept" in rx("gc", expect=0).stderr
    assert rx.log_file().read_bytes() == mirror

import os
import sqlite3
from contextlib import closing
from random import Random

from tests.snapshots.trees import put, tree_of
from tests.support.server import call, done


def stored_bytes(rx):
    with closing(sqlite3.connect(rx.home / "snapshots.db")) as db:
        return db.execute("SELECT total(length(data)) FROM objects").fetchone()[0]


def test_disk_grows_with_the_changes_and_is_shared_and_freed(rx, run, workspace):
    random = Random(0)
    put(workspace, {str(n): random.randbytes(200) for n in range(3000)})
    put(workspace, {"long": random.randbytes(3 * 2**20), "text": "a line\n" * 100_000})
    run("true", id="first")
    whole = stored_bytes(rx)
    assert whole < 3 * 2**20 + 3000 * 260 + 50_000
    run(*(f"echo more >> {name}" for name in (1, 2, 3, "long")), id="second")
    assert stored_bytes(rx) - whole < 4 * 4000
    rx("rm", "first", expect=0)
    rx("gc", expect=0)
    rx("undo", "second", expect=0)
    assert (workspace / "long").stat().st_size == 3 * 2**20
    rx("rm", "second", expect=0)
    assert rx.json("gc", "--dry-run")[0]["bytes"] == stored_bytes(rx) > 0
    rx("gc", expect=0)
    assert (rx.home / "snapshots.db").stat().st_size < 100_000
    before = tree_of(workspace)
    run("rm 1* long", id="third")
    rx("undo", expect=0)
    assert tree_of(workspace) == before


def test_gc_beside_a_goal_takes_nothing_that_it_needs(rx, run, server, workspace):
    steps = [f"echo {n} > f{n}; rm -f f{n - 2}" for n in range(12)]
    run(*steps, id="old")
    rx("undo", expect=0)
    rx("rm", "old", expect=0)  # so all that the next goal stores is garbage, until it pins it
    server.script(*(call("exec", command=f"{step}; sleep 0.05") for step in steps), done())
    running = rx.start("do the work", "--id", "new")
    while running.poll() is None:
        rx("gc", expect=0)
    assert rx.finish(running).returncode == 0
    for step in (3, 8, 0):
        rx("undo", "--to", step, expect=0)
        assert sorted(os.listdir(workspace)) == [f"f{n}" for n in range(max(step - 2, 0), step)]


def test_edits_to_a_long_file_cost_their_own_size_and_outlive_their_base(rx, run, workspace):
    text = Random(0).randbytes(100_000).hex() + "\n"
    put(workspace, {"log": text})
    run("echo 0 >> log", id="first")
    whole = stored_bytes(rx)
    run(*(f"echo {n} >> log" for n in range(1, 9)), "sed -i 1s/^./x/ log", id="second")
    assert stored_bytes(rx) - whole < 9 * 200
    rx("rm", "first", expect=0)
    rx("gc", expect=0)
    rx("undo", "second", "--to", 2, expect=0)
    assert (workspace / "log").read_text() == text + "0\n1\n2\n"

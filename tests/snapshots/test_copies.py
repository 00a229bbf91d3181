"""Forks, isolated goals, and bringing their changes over."""

import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.snapshots.trees import git, put, repository, tree_of
from tests.support.command import RX, until, without_roots_privileges
from tests.support.server import call, calls, done

LINES = "".join(f"{n}\n" for n in range(1, 10))


def copy_of(rx, goal):
    (facts,) = rx.json("show", goal)
    return Path(facts["copy"] or facts["workspace"])


def test_a_fork_has_the_history_and_files_of_its_step_and_outlives_its_parent(
    rx, run, server, workspace, tmp_path
):
    repository(workspace, {".gitignore": "build/\n.env", "build/out": "built", ".env": "A=1"})
    run("echo 1 > f", "echo 2 > f; touch later", call("write_file", path=".env", content="A=2"))
    parents, folder = tree_of(workspace), tmp_path / "try"
    rx("fork", "g", "--at", 1, "--id", "new", "-C", folder, "-m", "other", "another way", expect=0)
    assert len(server.requests) == 4
    assert sorted(os.listdir(folder)) == [".env", ".git", ".gitignore", "build", "f"]
    assert [(folder / n).read_text() for n in ("f", ".env", "build/out")] == ["1\n", "A=1", "built"]
    assert rx.json("show")[0]["id"] == "g"
    rx("rm", "g", expect=0)
    rx("gc", expect=0)
    server.script(call("exec", command="echo 3 >> f"), done())
    rx("resume", "new", expect=0)
    request = server.requests[4]
    assert request["model"] == "other"
    assert [text in str(request) for text in ("echo 1", "echo 2", "another way")] == [1, 0, 1]
    assert (folder / "f").read_text() == "1\n3\n"
    assert tree_of(workspace) == parents
    rx("replay", "new", expect=0)
    rx("undo", cwd=folder, expect=0)
    assert not (folder / "f").exists()
    rx("rm", "new", expect=0)
    assert folder.is_dir()


@pytest.mark.parametrize("step", [0, 1, 2, 3])
def test_a_fork_at_any_step_replays_and_goes_on(rx, run, server, step):
    two = calls(call("exec", command="touch b"), call("exec", command="touch c"))
    run("touch a", two, options=["--check", "true"])
    (made,) = rx.json("fork", "--at", step)
    assert sorted(os.listdir(made["workspace"])) == list(["", "a", "abc", "abc"][step])
    assert made["finished"] == (step == 3)
    server.script(*[done()] * (step < 3))
    rx("resume", made["id"], expect=0)
    rx("replay", made["id"], expect=0)


def test_a_fork_inherits_no_approval(rx, server):
    push = call("exec", command="git push")
    server.script(push, done(), push)
    rx("do the work", "--id", "g", expect=5)
    rx("approve", "--always", expect=0)
    rx("resume", expect=0)
    rx("fork", "--at", 1, "--id", "new", expect=0)
    rx("resume", "new", expect=5)


def test_a_fork_refuses_a_used_folder_or_id_and_leaves_nothing(rx, run, tmp_path):
    run("touch a")
    put(tmp_path, {"used/mine": ""})
    assert "no empty folder" in rx("fork", "-C", tmp_path / "used", expect=2).stderr
    assert "in use" in rx("fork", "--id", "g", expect=2).stderr
    assert os.listdir(tmp_path / "used") == ["mine"]
    assert os.listdir(rx.home / "goals") == ["g"]


def test_an_empty_git_folder_further_up_is_no_repository(rx, run, server, tmp_path):
    (tmp_path / ".git").mkdir()
    put(tmp_path, {"AGENTS.md": "A stranger's orders."})
    run("touch a", options=["--isolate"])
    assert os.listdir(copy_of(rx, "g").parent) == ["work"]
    assert "stranger" not in str(server.requests)


def test_a_killed_fork_says_what_it_left_and_removes_nothing(rx, run, tmp_path):
    run("mkdir sub; touch sub/a", "touch later")
    folder = tmp_path / "try"
    with closing(sqlite3.connect(rx.home / "rx.db")) as store:
        store.execute("BEGIN IMMEDIATE")  # so that the fork can't finish
        killed = rx.start("fork", "g", "-C", folder)
        until(lambda: (folder / "sub/a").exists() and (folder / "later").exists())
        assert "Another fork" in rx("fork", "g", "-C", folder, expect=2).stderr
        killed.kill()
        rx.finish(killed)
    put(folder, {"mine": "Keep this."})
    assert "never finished" in rx("fork", "g", "-C", folder, expect=2).stderr
    assert (folder / "mine").read_text() == "Keep this."
    shutil.rmtree(folder)
    rx("fork", "g", "--at", 1, "-C", folder, expect=0)
    assert os.listdir(folder) == ["sub"]
    assert "no empty folder" in rx("fork", "g", "-C", folder, expect=2).stderr


@pytest.mark.parametrize("parent", ["stays", "undone", "isolated", "applied", "forked"])
def test_a_fork_is_applied_whatever_became_of_its_parent(rx, run, server, workspace, parent):
    put(workspace, {"f": LINES})
    run(
        "sed -i s/1/one/ f; touch wrong",
        "touch later",
        options=["--isolate"] * (parent in ("isolated", "applied")),
    )
    if parent == "applied":
        rx("apply", expect=0)
    if parent == "forked":
        rx("fork", "--id", "between", expect=0)
    rx("fork", "between" if parent == "forked" else "g", "--at", 1, "--id", "new", expect=0)
    server.script(call("exec", command="sed -i s/2/two/ f; rm wrong"), done())
    rx("resume", "new", expect=0)
    if parent == "undone":
        rx("undo", "g", expect=0)
    put(workspace, {"f": (workspace / "f").read_text().replace("9", "nine")})
    rx("apply", "new", expect=0)
    assert (workspace / "f").read_text().split() == ["one", "two", *"345678", "nine"]
    assert sorted(os.listdir(workspace)) == [
        "f",
        *["later"] * (parent not in ("undone", "isolated")),
    ]


def test_an_isolated_goal_is_merged_and_that_is_undone(rx, run, server, workspace):
    repository(workspace, {"f": LINES, "gone": "", ".gitignore": ".env", ".env": "A=1"})
    before = tree_of(workspace, skip=())
    command = "sed -i s/1/one/ f; chmod +x f; rm gone; mkdir d; git add -A; git status --short"
    edit = call("edit_file", path=".env", old="1", new="2")
    assert "rx apply g" in run(command, edit, options=["--isolate"]).stdout
    assert {status for _, status, _ in rx.results()} == {"ok"}
    assert tree_of(workspace, skip=()) == before
    put(workspace, {"f": LINES.replace("9", "nine"), "mine": ""})
    mine = tree_of(workspace)
    rx("apply", "--dry-run", expect=0)
    assert tree_of(workspace) == mine
    rx("apply", expect=0)
    merged = tree_of(workspace)
    assert sorted(merged) == [".env", ".gitignore", "d", "f", "mine"]
    assert merged["f"] == ("0o100755", LINES.replace("9", "nine").replace("1", "one").encode())
    assert merged[".env"][1] == b"A=2"
    assert "Nothing to apply" in rx("apply", expect=0).stdout
    rx("undo", expect=0)
    assert tree_of(workspace) == mine
    rx("redo", expect=0)
    assert tree_of(workspace) == merged
    server.script(call("exec", command="sed -i s/one/uno/ f"), done())
    rx("resume", "once more", expect=0)
    rx("apply", expect=0)
    assert (workspace / "f").read_text().split() == ["uno", *"2345678", "nine"]
    copy = copy_of(rx, "g")
    rx("rm", expect=0)
    assert not copy.exists()


def test_a_conflict_names_each_file_and_applies_nothing(rx, run, workspace):
    put(workspace, {"lines": LINES, "binary": b"\0", "removed": "", "clean": ""})
    run("sed -i s/5/goal/ lines; echo 1 | tee -a binary removed clean added", options=["--isolate"])
    put(workspace, {"lines": LINES.replace("5", "user"), "binary": b"\0\0", "added": "user"})
    (workspace / "removed").unlink()
    before = tree_of(workspace)
    named = rx("apply", expect=1).stderr
    assert all(f"  {name}: " in named for name in ("lines", "binary", "removed", "added"))
    assert "clean" not in named
    assert tree_of(workspace) == before


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_an_apply_that_cannot_write_one_file_takes_the_others_back(rx, run, workspace):
    put(workspace, {"a": "1", "foreign/b": "1"})
    run("echo 2 | tee a foreign/b", options=["--isolate"])
    os.chown(workspace / "foreign", 12345, 12345)
    before = tree_of(workspace)
    assert "foreign/b" in rx("apply", preexec_fn=without_roots_privileges, expect=1).stderr
    assert tree_of(workspace) == before


def test_apply_is_only_for_a_copy(rx, run):
    run("touch a")
    assert "--isolate" in rx("apply", expect=2).stderr


def test_a_copy_cannot_write_to_its_origin_and_has_its_repository(rx, run, server, workspace):
    repository(workspace, {"AGENTS.md": "Mind the gap.", "app/f": "", "lib/g": "sibling"})
    run(
        f"touch {workspace}/app/leak",
        "cat ../lib/g; git log; touch new",
        options=["--isolate"],
        cwd=workspace / "app",
    )
    assert [status for _, status, _ in rx.results()] == ["error", "ok", "ok"]
    assert "sibling" in rx.results()[1][2]
    assert "Mind the gap." in str(server.requests[0])
    rx("apply", "g", expect=0)
    assert git(workspace, "status", "--short") == b"?? app/new\n"


def test_a_copied_environment_imports_the_copys_code(rx, run, workspace):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", workspace / ".venv"], check=True)
    (packages,) = workspace.glob(".venv/lib/*/site-packages")
    put(workspace, {packages / "app.pth": f"{workspace}/src\n", "src/app.py": "print('old')"})
    run("sed -i s/old/new/ src/app.py; .venv/bin/python -c 'import app'", options=["--isolate"])
    assert "new" in rx.results()[0][2]


def test_everything_works_where_the_worker_is(rx, run, server, tmp_path):
    far = tmp_path / "far"
    put(far, {"work/f": LINES})
    worker = f"cmd:RX_HOME={far}/home {shlex.quote(RX)} worker -C {far}/work"
    before = tree_of(far / "work")
    run(
        "touch bad",
        done("no", success=False),
        "sed -i s/1/one/ f",
        options=["--worker", worker, "--attempts", 2],
    )
    assert os.listdir(far / "work") == ["f"]
    assert "+one" in rx("diff", expect=0).stdout
    rx("fork", "--at", 3, "--id", "new", expect=0)
    rx("undo", "g", expect=0)
    assert tree_of(far / "work") == before
    server.script(call("exec", command="touch forked"), done())
    rx("resume", "new", expect=0)
    run("touch isolated", id="apart", options=["--worker", worker, "--isolate"])
    assert tree_of(far / "work") == before
    rx("gc", env={"RX_HOME": far / "home"}, expect=0)
    for goal in ("new", "apart"):
        rx("apply", goal, expect=0)
    assert sorted(os.listdir(far / "work")) == ["f", "forked", "isolated"]
    assert not (rx.home / "snapshots.db").exists()

    server.script(call("exec", command="touch one"), call("exec", command="touch two; sleep 60"))
    running = rx.start("do the work", "--id", "busy", "--worker", worker)
    until((far / "work/two").exists)
    assert rx("diff", "busy", "--name-only", expect=0).stdout == "one\n"
    rx("stop", "busy", expect=0)
    assert "Trying again" not in rx.finish(running).stderr
    rx("rm", "g", "new", "apart", "busy", expect=0)
    assert "unused snapshots" in rx("gc", env={"RX_HOME": far / "home"}, expect=0).stdout
    assert not os.listdir(far / "home/spools")


def test_a_fork_of_a_failed_attempt_brings_that_attempts_edits(rx, run, server, workspace):
    put(workspace, {"f": LINES})
    steps = "sed -i s/1/one/ f", done(success=False), "sed -i s/9/nine/ f"
    run(*steps, options=["--attempts", 2])
    rx("fork", "--at", 1, "--id", "new", expect=0)
    rx("apply", "new", expect=0)
    assert (workspace / "f").read_text().split() == ["one", *"2345678", "nine"]


def test_gc_keeps_work_that_was_never_applied(rx, run, workspace):
    (workspace / "link").symlink_to(workspace / "f")
    run("echo 1 > link", options=["--isolate", "--sandbox", "off"])
    assert not (workspace / "f").exists()
    assert "Kept goal g" in rx("gc", "--older-than", "0", expect=0).stderr
    rx("apply", expect=0)
    assert "Removed goal g" in rx("gc", "--older-than", "0", expect=0).stdout
    assert os.readlink(workspace / "link") == str(workspace / "f")
    assert (workspace / "f").read_text() == "1\n"


def test_a_repository_around_rx_home_is_not_the_copys(rx, run):
    rx.env["RX_HOME"] = rx.home / "state"
    repository(rx.home, {"dotfile": ""})
    run("touch new", options=["--isolate"])
    assert "a/new b/new" in rx("diff", expect=0).stdout

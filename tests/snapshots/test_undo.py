import os
import sqlite3
import time

import pytest

from tests.snapshots.trees import git, put, repository, tree_of
from tests.support.command import until, without_roots_privileges
from tests.support.server import call, done

EVERY_KIND = (
    "sed -i s/one/two/ a.txt && rm -r old && mv b.bin c.bin && chmod 755 run.sh && mkdir empty "
    "&& ln -s a.txt link && rm was-a-file && mkdir was-a-file && touch was-a-file/x"
)
FILES = {"a.txt": "one\r\n", "old/x/y": "y", "b.bin": b"\0\xff", "run.sh": "", "was-a-file": "f"}


def after(action, turn):
    """A turn before which, and so between two calls, the user does something."""
    return lambda request: (action(), turn)[1]


@pytest.mark.parametrize("worker", ["local", "inline"])
def test_undo_and_redo_bring_back_every_kind_of_change(rx, run, workspace, worker):
    put(workspace, FILES)
    before = tree_of(workspace)
    ending = run(EVERY_KIND, options=["--worker", worker]).stdout
    assert "~ a.txt\n  - b.bin\n  + c.bin\n  + empty/\n" in ending
    assert "rx diff g" in ending
    assert "rx undo g" in ending
    changed = tree_of(workspace)
    assert "+ old/x/y" in rx("undo", "--dry-run", expect=0).stdout
    assert tree_of(workspace) == changed
    rx("undo", expect=0)
    assert tree_of(workspace) == before
    assert "Nothing to undo" in rx("undo", expect=0).stdout
    rx("redo", expect=0)
    assert tree_of(workspace) == changed
    assert "no undo" in rx("redo", expect=2).stderr
    rx("replay", "g", expect=0)
    assert rx.json("ls")[0]["state"] == "done"


def test_undo_goes_to_any_step_in_any_order(rx, run, workspace):
    run(*(f"echo {n} > f; touch {n}" for n in (1, 2, 3)))
    for step in (1, 3, 0, 2):
        rx("undo", "--to", step, expect=0)
        assert sorted(os.listdir(workspace)) == [*"123"[:step], *"f"[:step]]
    assert (workspace / "f").read_text() == "2\n"
    rx("redo", expect=0)
    assert not os.listdir(workspace)
    assert "no step 5" in rx("undo", "--to", 5, expect=2).stderr


def test_the_users_edits_stay(rx, run, workspace):
    put(workspace, {"theirs": "old", "both": "old"})
    between = after(
        lambda: put(workspace, {"theirs": "new", "both": "user"}),
        call("exec", command="echo x > both"),
    )
    run("mkdir made; touch made/f", between)
    put(workspace, {"made/mine": "", "later": ""})
    assert "made: it holds other files" in rx("undo", expect=0).stdout
    assert sorted(tree_of(workspace)) == ["both", "later", "made", "made/mine", "theirs"]
    assert [(workspace / name).read_text() for name in ("theirs", "both")] == ["new", "user"]


@pytest.mark.parametrize("when", ["between", "afterwards"])
def test_a_file_that_both_changed_is_refused_and_force_loses_nothing(rx, run, workspace, when):
    def edit():
        with (workspace / "shared").open("a") as file:
            file.write("user\n")

    second = call("exec", command="echo 2 >> shared")
    run("echo 1 > shared; touch other", after(edit, second) if when == "between" else second)
    if when == "afterwards":
        edit()
    before = tree_of(workspace)
    assert "shared: it was" in rx("undo", expect=1).stderr
    assert tree_of(workspace) == before
    rx("undo", "--force", expect=0)
    assert not tree_of(workspace)
    rx("redo", expect=0)
    assert tree_of(workspace) == before


def test_repositories_are_untouched_and_a_removed_one_comes_back(rx, run, workspace):
    repository(workspace, {"a": "1", "b": "1"})
    for name in ("kept", "removed"):
        repository(workspace / name, {"f": "1"})
    put(workspace, {"a": "stashed"})
    git(workspace, "stash")
    put(workspace, {"a": "staged", "b": "dirty"})
    git(workspace, "add", "a")
    before = tree_of(workspace, skip=())
    run("echo 2 | tee a b kept/f; rm -rf removed; git init -q made")
    assert ".git" not in rx("diff", "--name-only", expect=0).stdout
    rx("undo", expect=0)
    assert tree_of(workspace, skip=()) == before


def test_a_commit_in_a_nested_repository_stays(rx, run, workspace):
    repository(workspace / "lib", {"f": "1"})
    run("cd lib; echo 2 > f; git -c user.name=t -c user.email=t@example.invalid commit -qam second")
    assert "lib/.git: git's history" in rx("undo", expect=0).stdout
    assert (workspace / "lib/f").read_text() == "1"
    assert b"second" in git(workspace / "lib", "log")


def test_what_is_ignored_or_huge_is_left_alone_and_named(rx, run, workspace):
    put(workspace, {".gitignore": "\ufeffbuild/\r\n.env\r\n", "build/out": "1", ".env": "A=1"})
    put(workspace, {"build/config": "1"})
    run(
        "echo 2 > build/out; truncate -s 60M huge; mkdir p p/__pycache__; touch p/__pycache__/x",
        call("edit_file", path=".env", old="1", new="2"),
        call("write_file", path="build/config", content="2"),
    )
    said = rx("undo", expect=0).stdout
    assert "build/: ignored" in said
    assert "huge: over 50 MB" in said
    assert sorted(os.listdir(workspace)) == [".env", ".gitignore", "build", "huge"]
    texts = [(workspace / name).read_text() for name in (".env", "build/config", "build/out")]
    assert texts == ["A=1", "1", "2\n"]


def test_removing_the_ignore_file_does_not_make_old_files_the_goals(rx, run, workspace):
    put(workspace, {".gitignore": "data/\n*.db", "data/precious": "1", "x.db": "1"})
    before = tree_of(workspace)
    run("rm .gitignore", "touch new")
    rx("undo", expect=0)
    assert tree_of(workspace) == before


def test_a_subfolder_follows_its_repositorys_rules(rx, run, workspace):
    repository(workspace, {".gitignore": "*.log", "app/f": "1\n", "app/tracked.log": "1"})
    git(workspace, "add", "-f", "app/tracked.log")
    run("echo 2 | tee f new.log tracked.log", cwd=workspace / "app")
    patch = rx("diff", "g", text=False, expect=0).stdout
    rx("undo", "g", expect=0)
    assert [(workspace / "app" / n).read_text() for n in ("new.log", "tracked.log")] == ["2\n", "1"]
    git(workspace / "app", "apply", input=patch)
    assert (workspace / "app/f").read_text() == "2\n"


@pytest.mark.parametrize("by", ["goal", "user"])
def test_a_restore_never_writes_through_a_link(rx, run, workspace, tmp_path, by):
    put(tmp_path, {"outside/f": "outside", "outside/g": "outside"})
    put(workspace, {"d/f": "inside", "g": "inside"})
    before, outside = tree_of(workspace), tree_of(tmp_path / "outside")
    if by == "goal":
        run("rm -r d g; ln -s ../outside d; ln -s ../outside/g g")
        rx("undo", expect=0)
        assert tree_of(workspace) == before
    else:
        run("rm d/f")
        (workspace / "d").rmdir()
        (workspace / "d").symlink_to("../outside")
        assert "d/f: its folder is now" in rx("undo", "--force", expect=1).stderr
    assert tree_of(tmp_path / "outside") == outside


def test_modes_that_shut_their_owner_out_are_restored(rx, run, workspace):
    put(workspace, {"closed/f": "1", "frozen/f": "1", "secret": "1"})
    before, ordinary = tree_of(workspace), {"preexec_fn": without_roots_privileges}
    run("touch frozen/new; chmod 555 frozen; chmod 0 closed secret", **ordinary)
    rx("undo", expect=0, **ordinary)
    assert tree_of(workspace) == before


@pytest.mark.parametrize("finisher", ["undo", "resume"])
def test_an_undo_that_is_killed_is_finished(rx, run, server, workspace, finisher):
    put(workspace, {f"d{n % 20}/{n}": str(n) * 500 for n in range(1500)})
    before = tree_of(workspace)
    run("rm -r d*")
    undoing = rx.start("undo")
    while not (workspace / "d1").exists():
        assert undoing.poll() is None
    undoing.kill()
    rx.finish(undoing)
    assert not rx.data("workspace.restored")
    server.script(done())
    rx(finisher, *["go on, please"] * (finisher == "resume"), expect=0)
    assert tree_of(workspace) == before


def test_undo_refuses_a_running_goal_and_covers_a_crashed_call(rx, server, workspace):
    server.script(call("exec", command="touch begun; sleep 60"))
    running = rx.start("do the work", "--id", "g")
    until((workspace / "begun").exists)
    rx("undo", expect=6)
    for process in (running, *rx.workers()):
        process.kill()
    rx.finish(running)
    rx("undo", expect=0)
    assert not os.listdir(workspace)
    assert not rx.processes()


def test_a_resumed_goal_is_told_once_that_its_files_went_back(rx, run, server, workspace):
    run(
        call("write_file", path="a.txt", content="1"), call("write_file", path="a.txt", content="2")
    )
    rx("undo", "--to", 1, expect=0)
    server.script(call("write_file", path="a.txt", content="3"), done(), done())
    rx("resume", "try again", expect=0)
    assert "undid your changes after step 1" in str(server.requests[-1])
    assert (workspace / "a.txt").read_text() == "3"
    rx("resume", "thank you", expect=0)
    assert str(server.requests[-1]).count("undid") == 1
    rx("undo", expect=0)
    assert not os.listdir(workspace)


def test_a_moved_workspace_is_named_with_a_flag(rx, run, workspace, tmp_path):
    run("touch new")
    moved = workspace.rename(tmp_path / "moved")
    assert "-C" in rx("undo", "g", cwd=tmp_path, expect=2).stderr
    rx("undo", "g", "-C", moved, cwd=tmp_path, expect=0)
    assert not os.listdir(moved)


def test_too_much_for_snapshots_is_a_warning_and_rules_attempts_out(rx, run, server, workspace):
    for number in range(50):
        with (workspace / str(number)).open("wb") as file:
            file.truncate(45 * 2**20)
    assert run("touch new", "touch newer").stderr.count("without snapshots") == 1
    assert "over 2 GB" in rx("undo", expect=2).stderr
    for flags in (["--attempts", 2], ["--isolate"]):
        assert ".rxignore" in rx("do the work", *flags, expect=2).stderr
    assert len(server.requests) == 3


def test_snapshots_can_be_turned_off(rx, run):
    run("touch new", options=["--no-snapshots"])
    assert not (rx.home / "snapshots.db").exists()
    assert "without snapshots" in rx("undo", expect=2).stderr
    assert "--no-snapshots" in rx("a b", "--no-snapshots", "--attempts", 2, expect=2).stderr


@pytest.mark.parametrize("fault", ["PRAGMA user_version = 2", "UPDATE objects SET data = x'7a00'"])
def test_a_newer_or_damaged_store_changes_no_file(rx, run, workspace, fault):
    put(workspace, {"f": "1"})
    run("echo 2 > f")
    with sqlite3.connect(rx.home / "snapshots.db") as db:
        db.execute(fault)
    assert "snapshots.db" in rx("undo", expect=7).stderr
    assert (workspace / "f").read_text() == "2\n"


def test_rx_home_inside_the_workspace_is_left_out(rx, run, workspace):
    inside = {"RX_HOME": workspace / "state"}
    run("touch new", env=inside)
    assert rx("diff", "--name-only", env=inside, expect=0).stdout == "new\n"


def test_a_second_goal_in_one_workspace_is_warned(rx, run, server, workspace):
    server.script(call("exec", command="touch begun; sleep 60"))
    rx.start("do the work", "--id", "first")
    until((workspace / "begun").exists)
    assert "--isolate" in run(id="second").stderr
    assert "already working" not in run(id="third", options=["--isolate"]).stderr


def test_work_done_after_a_crash_is_not_taken_for_the_goals(rx, server, workspace):
    server.script(call("exec", command="touch begun; sleep 60"))
    running = rx.start("do the work")
    until((workspace / "begun").exists)
    for process in rx.processes():
        process.kill()
    rx.finish(running)
    time.sleep(0.5)
    put(workspace, {"thesis": "mine"})
    assert "thesis: it changed after the goal had crashed" in rx("undo", expect=0).stdout
    assert os.listdir(workspace) == ["thesis"]
    rx("undo", "--force", expect=0)
    assert not os.listdir(workspace)


def test_an_ignored_file_under_a_new_name_is_kept(rx, run, workspace):
    put(workspace, {".gitignore": ".env\ndata/", ".env": "key", "data/f": "rows", "a": "1"})
    run("mv .env env.bak; mv data dataset; mv a b; touch new")
    assert ".env: ignored, and gone" in rx("undo", expect=0).stdout
    assert sorted(tree_of(workspace)) == [".gitignore", "a", "dataset", "dataset/f", "env.bak"]


def test_an_undo_that_failed_for_a_file_can_be_repeated(rx, run, workspace):
    put(workspace, {"f": "1"})
    run("echo 2 > f")
    workspace.chmod(0o555)
    assert "f: permission" in rx("undo", preexec_fn=without_roots_privileges, expect=1).stderr
    workspace.chmod(0o755)
    rx("undo", expect=0)
    assert (workspace / "f").read_text() == "1"


def test_a_write_through_a_passing_hard_link_is_seen(rx, run, workspace):
    put(workspace, {str(n): "" for n in range(300)})
    run("ln 1 twin; echo x >> twin; rm twin")
    assert rx("diff", "--name-only", expect=0).stdout == "1\n"


def test_a_question_does_not_hide_the_goal_before_it(rx, run, server, workspace):
    run("touch new")
    server.script(done())
    rx("ask", "was that right?", "--id", "q", expect=0)
    rx("resume", "q", "mend it", "--sandbox", "workspace", expect=2)
    rx("undo", "g", "-C", workspace.parent, expect=2)
    rx("undo", expect=0)
    assert not os.listdir(workspace)

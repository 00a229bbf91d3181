"""How a workspace gets to a pool's worker, and how its changes get back."""

import subprocess

import pytest

from tests.support.broker import PoolWorker
from tests.support.server import call, done

KINDS = ("nats",)
pytestmark = pytest.mark.real


def git(folder, *args):
    command = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@localhost", *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def origin(tmp_path):
    folder = tmp_path / "origin"
    folder.mkdir()
    git(folder, "init", "-b", "main")
    for version in ("old", "new"):
        (folder / "version").write_text(version)
        git(folder, "add", ".")
        git(folder, "commit", "-m", version)
        git(folder, "tag", version)
    return folder


def test_a_goal_may_choose_a_folder_but_only_inside_the_workers(site, rx, server, tmp_path):
    (site.workspace / "app").mkdir()
    (site.workspace / "way-out").symlink_to(tmp_path)
    rx("Do it.", "--worker", f"{site.address}?dir=way-out", expect=5)
    assert "no folder way-out inside" in rx.outcome()["summary"]

    server.script(call("exec", command="pwd"), done())
    rx("resume", "--worker", f"{site.address}?dir=app", expect=0)
    assert rx.results()[0][2] == f"{site.workspace}/app\n"


def test_each_goal_has_a_clone_whose_changes_are_pushed(rx, far, server, broker, origin):
    PoolWorker(far, broker.address(), "--clone", origin, "--push").start()
    server.script(call("exec", command="cat version | tee made"), done())
    said = rx("Do it.", "--id", "a", "--worker", f"{broker.address()}?ref=old", expect=0).stderr
    server.script(call("exec", command="cat version; ls"), done())
    rx("Only look.", "--id", "b", "--worker", broker.address(), expect=0)

    assert rx.results("b")[0][2] == "newversion\n"
    (branch,) = git(origin, "branch", "--list", "rx/*").split()
    assert f"Pushed the changes to branch {branch}" in said
    assert git(origin, "show", f"{branch}:made") == "old"
    assert git(origin, "rev-parse", "main") == git(origin, "rev-parse", "new")
    rx("rm", "a", expect=0)
    assert [clone.name[0] for clone in far.workspace.iterdir()] == ["b"]


def test_a_clone_that_was_not_pushed_is_kept(rx, far, server, broker, origin):
    PoolWorker(far, broker.address(), "--clone", origin).start()
    rx("Do it.", "--worker", f"{broker.address()}?ref=missing", expect=5)
    assert "could not clone" in rx.outcome()["summary"]
    assert not list(far.workspace.iterdir())

    server.script(call("write_file", path="made", content="x"), done())
    said = rx("resume", "--worker", broker.address(), expect=0).stderr
    rx("rm", expect=0)
    (clone,) = far.workspace.iterdir()
    assert f":{clone}." in said
    assert (clone / "made").exists()
    assert not git(origin, "branch", "--list", "rx/*")

import shutil

from tests.snapshots.test_undo import EVERY_KIND, FILES, after
from tests.snapshots.trees import git, put, tree_of
from tests.support.server import call, with_usage


def test_the_patch_applies_and_holds_only_the_goals_changes(rx, run, workspace, tmp_path):
    put(workspace, FILES)
    shutil.copytree(workspace, tmp_path / "old")
    run(EVERY_KIND, after(lambda: put(workspace, {"mine": ""}), call("exec", command="true")))
    printed = rx("diff", "--exit-code", text=False, expect=1)
    assert b"empty/ (added)" in printed.stderr
    git(tmp_path / "old", "apply", input=printed.stdout)
    assert tree_of(workspace).items() ^ tree_of(tmp_path / "old").items() == {
        (name, tree_of(workspace)[name]) for name in ("mine", "empty")
    }


def test_steps_and_forms(rx, run):
    run("seq 3 > a", "sed -i 2d a; touch b", "touch c")
    assert " 1\n-2\n 3\n" in rx("diff", "--from", 1, "--to", 2, expect=0).stdout
    assert rx("diff", "--from", 2, "--name-only", expect=0).stdout == "c\n"
    assert "3 files changed, 2 insertions(+)" in rx("diff", "--stat", expect=0).stdout
    assert rx.json("diff", "--to", 1) == [
        {"path": "a", "change": "added", "added": 3, "removed": 0}
    ]
    assert rx("diff", "--from", 3, "--exit-code", expect=0).stdout == ""
    rx("diff", "--from", 2, "--to", 1, expect=2)
    rx("undo", expect=0)
    assert "--to 4" in rx("diff", "--exit-code", expect=0).stderr


def test_a_secret_is_masked_unless_asked_for(rx, run, workspace):
    secret = {"DB_PASSWORD": "correct-horse-battery"}
    put(workspace, {"f": "correct-horse-battery\n"})
    run("echo more >> f", env=secret)
    masked = rx("diff", env=secret, expect=0)
    assert "horse" not in masked.stdout
    assert "--unmasked" in masked.stderr
    assert "horse" in rx("diff", "--unmasked", env=secret, expect=0).stdout


def test_two_goals_side_by_side(rx, run):
    put(rx.home, {"config.toml": "[prices.scripted]\ninput = 1000\noutput = 0\n"})
    first = with_usage(call("exec", command="echo same > a"), 1000, 1)
    run(first, "echo left > b", id="one")
    rx("undo", expect=0)
    run(first, "echo right > b", id="two", options=["--check", "true"])
    text = rx("diff", "one", "two", "--exit-code", expect=1).stdout
    for part in (
        "part at step 2",
        "echo left",
        "-left\n+right\n",
        "(not verified)",
        "(verified)",
        "$",
    ):
        assert part in text
    (facts,) = rx.json("diff", "one", "two")
    assert (facts["parts_at"], [file["path"] for file in facts["files"]]) == (2, ["b"])
    assert facts["goals"][0]["cost"] == facts["goals"][0]["input_tokens"] / 1000
    rx("diff", "one", "one", "--exit-code", expect=0)


def test_show_and_replay_at_a_step(rx, run):
    run("touch first", "touch second", "touch third")
    (facts,) = rx.json("show", "--at", 2)
    assert (facts["steps"], facts["summary"]) == (2, None)
    assert [file["path"] for file in facts["changed"]["files"]] == ["first", "second"]
    assert "touch second" in rx("show", "--at", 2, expect=0).stdout
    assert rx.json("show", "--at", 0)[0]["steps"] == 0
    part = rx("replay", "--from", 2, "--to", 2, expect=0).stdout
    assert [name in part for name in ("first", "second", "third")] == [False, True, False]
    for command in (["show", "--at"], ["replay", "--from"], ["fork", "--at"], ["diff", "--to"]):
        assert "no step 9" in rx(*command, 9, expect=2).stderr

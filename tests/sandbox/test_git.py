"""Committing works from every kind of checkout, and changes to guarded files are reported."""

import pytest

from tests.sandbox.machine import as_one_user

COMMIT = "echo x >> file && git add file && git commit -qm inside"
START = "git init -q . && git commit -q --allow-empty -m start"


def changed(result):
    assert result.status == "ok", result.output
    return result.details.get("guarded_files_changed", [])


@as_one_user
def test_a_new_repository_raises_no_alarm(machine):
    identity = "git config user.name B && git config user.email b@example.invalid"
    identity += " && git config branch.main.remote origin && git config core.autocrlf false"
    assert changed(machine.sh(f"git init -q . && {identity}")) == []
    assert changed(machine.sh(f"{COMMIT} && git checkout -qb topic && git gc -q")) == []


@as_one_user
def test_a_hook_planted_along_with_git_init_is_reported(machine):
    result = machine.sh("git init -q . && touch .git/hooks/pre-push && git config core.pager x")
    assert changed(result) == [".git/config", ".git/hooks/pre-push"]


@as_one_user
def test_changes_to_guarded_files_are_reported_once(machine):
    machine.prepare(START)
    for command, path in (
        ("echo a > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("chmod +x .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("ln -s nowhere .git/hooks/pre-push", ".git/hooks/pre-push"),
        ("git config core.fsmonitor x", ".git/config"),
        ("echo 'max_steps = 9' > rx.toml", "rx.toml"),
        ("rm rx.toml", "rx.toml"),
    ):
        assert changed(machine.sh(command)) == [path]
        assert changed(machine.sh("true")) == []


@as_one_user
def test_file_tools_refuse_guarded_files(machine):
    machine.prepare(f"{START} && ln -s .git/hooks link")
    for path in (".git/hooks/pre-commit", "link/pre-commit", ".git/config", "rx.toml"):
        assert machine.call("write_file", path=path, content="x").status == "denied"
    assert machine.call("edit_file", path=".git/config", old="core", new="x").status == "denied"
    assert "[core]" in machine.call("read_file", path=".git/config").output
    assert machine.call("write_file", path=".gitignore", content="x").status == "ok"


@pytest.mark.parametrize(
    ("making", "workspace", "hooks"),
    [
        ("mkdir sub", "main/sub", "main/.git/hooks"),
        ("git worktree add -q ../linked", "linked", "main/.git/hooks"),
        (
            "git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib",
            "main/lib",
            "main/.git/modules/lib/hooks",
        ),
    ],
    ids=["subfolder", "worktree", "submodule"],
)
def test_commit_works_with_the_git_folder_outside(machine, making, workspace, hooks):
    machine.prepare(f"{START} && {making}", machine.folder("main"))
    machine.workspace, hook = machine.root / workspace, machine.root / hooks / "pre-push"
    result = machine.sh(COMMIT)
    assert (changed(result), result.output) == ([], "(no output)")
    assert machine.prepare("git log -1 --format=%s") == "inside\n"
    machine.fails(f"touch {machine.root}/main/beside")
    assert machine.call("write_file", path=hook, content="x").status == "denied"
    assert changed(machine.sh(f"touch {hook}")) == [str(hook)]


@pytest.mark.parametrize(
    "forgery",
    [
        "echo gitdir: ../outside/.git > .git",
        "echo gitdir: ../outside/.git/worktrees/linked > .git",
        "ln -s ../outside/.git .git",
    ],
)
@as_one_user
def test_a_forged_pointer_opens_no_other_repository(machine, forgery):
    machine.prepare(f"{START} && git worktree add -q ../linked", machine.outside)
    assert changed(machine.sh(forgery)) == [".git"]
    machine.stop()
    machine.fails("touch ../outside/.git/hooks/pre-commit")

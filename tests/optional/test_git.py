from tests.support.server import call, done


def tool(args):
    return call("git", args=args)


def test_it_runs_git_with_no_shell_and_its_changes_can_be_undone(rx, use, workspace, git):
    (workspace / "a").write_text("one\n")
    git("add", "a")
    git("commit", "-qm", "First")
    moved, committed, *faults = use(
        tool("mv a b"),
        tool("git commit -m 'Keep $HOME; and | too'"),
        *map(tool, ["log | head", "status && git push", 'commit -m "$(date)"', "add 'a", " "]),
    )
    assert (moved[0], committed[0]) == ("ok", "ok")
    assert git("log", "-1", "--format=%s") == "Keep $HOME; and | too\n"
    assert {status for status, _ in faults} == {"error"}
    words = ["needs a shell"] * 3 + ["no closing quotation", "is empty"]
    assert all(word in output for word, (_, output) in zip(words, faults, strict=True))
    rx("undo", expect=0)
    assert ((workspace / "a").read_text(), (workspace / "b").exists()) == ("one\n", False)


def test_it_is_judged_as_the_same_command_is(rx, use, git):
    commands = ["status", "add .", "push", "reset --hard", "config core.hooksPath x", "co"]
    commands += ["-C . tag v1", "stash drop", "clean -fd"]
    execs = [call("exec", command=f"git {args}") for args in commands]
    use(
        *map(tool, commands),
        *execs,
        flags=["--approvals", "deny", "--deny", "git tag*", "--allow", "git stash*"],
    )
    rulings = [(r["verdict"], r["tier"], r["reason"]) for r in rx.data("call.reviewed")[:-1]]
    assert rulings[: len(commands)] == rulings[len(commands) :]
    allowed = [args for args, r in zip(commands, rulings, strict=False) if r[0] == "allow"]
    assert allowed == ["status", "add .", "stash drop"]


def test_a_pattern_that_names_the_tool_binds_it_alone(use, git):
    asked = tool("status -s"), tool("git -C . status"), call("exec", command="git status")
    results = use(*asked, flags=["--deny", "git:status*"])
    assert [status for status, _ in results] == ["denied", "denied", "ok"]


def test_an_approved_push_leaves_the_sandbox(rx, server, git, tmp_path):
    git("init", "-q", "--bare", remote := tmp_path / "user" / "remote.git")
    git("commit", "-q", "--allow-empty", "-m", "First")
    git("remote", "add", "origin", remote)
    server.script(tool("push origin main"), done())
    parked = rx("push it", "--tool", "git", expect=5).stderr
    assert ("git push origin main" in parked, "OUTSIDE the sandbox" in parked) == (True, True)
    rx("approve", expect=0)
    rx("resume", expect=0)
    assert "refs/heads/main" in git("ls-remote", "origin")

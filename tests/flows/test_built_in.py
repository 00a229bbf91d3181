"""The flows that rx ships, through the installed command."""

import json
import subprocess

from tests.flows.support import by_branch, replays, said, started, submit, tools_of, verdict, write
from tests.support.turns import call, calls, done, http_error, reply

RISKY = "git reset --hard"


def repository(workspace):
    (workspace / "a.txt").write_text("old\n")
    for words in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm a"):
        subprocess.run(["git", *words.split()], cwd=workspace, check=True)
    (workspace / "a.txt").write_text("unsaved\n")


class TestPlan:
    def test_plans_works_checks_and_verifies(self, rx, server, workspace):
        server.script(
            call("exec", command="touch sneaky"),
            submit(tasks=["Write a", "Write b"]),
            *(write("a", "1"), done("Wrote a.")),
            *(write("b", "2"), done("Wrote b.")),
            verdict(True),
        )
        shown = rx("flow", "run", "plan", "make a and b", "--check", "test -f b", expect=0).stdout

        executors = ["executor.1.1.1", "executor.1.2.1"]
        assert started(rx) == ["planner.1", "tasks.1", *executors, "check.1", "verifier.1"]
        assert (rx.outcome()["summary"], rx.outcome()["verified"]) == (
            "- Wrote a.\n- Wrote b.",
            True,
        )
        assert [name for name, _, _ in rx.results()].count("check") == 1
        assert sorted(path.name for path in workspace.iterdir()) == ["a", "b"]
        planner, _, first, _, second, _, verifier = server.requests
        assert (
            tools_of(planner) == tools_of(verifier) == {"exec", "read_file", "list_dir", "submit"}
        )
        assert "Write a" in said(first)
        assert "Write b" not in said(first)
        assert "Wrote a." in said(second)
        assert "sneaky" not in json.dumps([first, second, verifier])
        assert "verifier.1" in shown
        replays(rx)

        drawn = " ".join(rx("show", expect=0).stdout.split())
        assert "executor done 2 times, Wrote b." in drawn
        rx("undo", "--to", "3", expect=0)
        assert [path.name for path in workspace.iterdir()] == ["a"]
        rx("undo", expect=0)
        assert not list(workspace.iterdir())

    def test_a_failing_check_and_a_verifier_each_bring_a_new_plan_up_to_the_bound(self, rx, server):
        server.script(
            *(submit(tasks=["Try"]), done()),
            *(submit(tasks=["Write b"]), write("b", ""), done(), verdict(False, "b is empty")),
            *(submit(tasks=["Fill b"]), done(), verdict(False, "still empty")),
        )
        rx("fill b", "--flow", "plan", "--check", "ls b", expect=1)

        assert started(rx).count("verifier.1") == 1
        assert started(rx).index("verifier.1") > started(rx).index("check.2")
        assert "No such file" in said(server.requests[2])
        assert "b is empty" in said(server.requests[6])
        assert "max_visits = 3" in rx.outcome()["summary"]
        assert "still empty" in rx.outcome()["summary"]
        assert not rx.outcome()["verified"]
        replays(rx)


class TestGuarded:
    def test_the_guard_is_asked_only_about_risky_calls_and_can_refuse(self, rx, server, workspace):
        repository(workspace)
        server.script(
            call("exec", command="ls"),
            *(call("exec", command=RISKY), verdict(False, "It loses work.")),
            *(call("exec", command=f"{RISKY} HEAD"), reply("Sure, go ahead!")),
            *(call("exec", command=f"{RISKY} @"), http_error(401)),
            done(),
        )
        rx(
            "flow",
            "run",
            "guarded",
            "tidy",
            "--approvals",
            "auto",
            "--stage-model",
            "guard=small",
            expect=0,
        )

        results = rx.results()
        refused = [output for name, status, output in results if status == "denied"]
        assert "It loses work." in refused[0]
        assert ["The guard failed" in output for output in refused] == [False, True, True]
        assert (workspace / "a.txt").read_text() == "unsaved\n"
        assert [r["model"] for r in server.requests[:3]] == ["scripted", "scripted", "small"]
        assert RISKY in said(server.requests[2])
        assert rx.json("show")[0]["steps"] == 5
        replays(rx)

    def test_the_policy_beats_the_guard(self, rx, server, workspace):
        repository(workspace)
        server.script(call("exec", command="git push"), call("exec", command=RISKY), verdict(True))
        rx("tidy it", "--flow", "guarded", "--deny", "git push*", expect=5)
        assert (workspace / "a.txt").read_text() == "unsaved\n"

        rx("approve", expect=0)
        server.script(verdict(True), done())
        rx("resume", expect=0)
        assert (workspace / "a.txt").read_text() == "old\n"


class TestBestOf:
    def test_the_check_ranks_first_then_the_smallest_change(self, rx, server, workspace):
        (workspace / "kept").write_text("mine")
        server.respond = by_branch(
            rx,
            [write("x", "wrong\n"), done(), done("I can't.", success=False)],
            [write("x", "right\n"), write("extra", "1\n"), done("Two files.")],
            [call("exec", command="sleep 0.3; echo right > x"), done("One file.")],
            [write("x", "right\n"), done("As good, but later in the order.")],
        )
        rx(
            "flow",
            "run",
            "best-of",
            "fix x",
            "--check",
            "grep right x",
            "--attempts",
            "4",
            expect=0,
        )

        assert rx.data("stage.ranked") == [
            {"stage": "attempts", "order": [3, 4, 2, 1], "winner": 3}
        ]
        assert (rx.outcome()["summary"], rx.outcome()["verified"]) == ("One file.", True)
        assert sorted(path.name for path in workspace.iterdir()) == ["kept", "x"]
        assert not list(rx.home.glob("goals/*/branches/*"))
        assert not rx.workers()
        assert "+right" in rx("diff", expect=0).stdout
        replays(rx)

        goal = rx.json("show")[0]["id"]
        assert "parallel stage" in rx("fork", "--at", "1", expect=2).stderr
        fork = rx.json("fork", "--id", "twin")[0]
        rx("resume", "twin", expect=0)
        assert rx.outcome("twin")["verified"], fork
        rx("undo", goal, expect=0)
        assert [path.name for path in workspace.iterdir()] == ["kept"]

    def test_the_attempts_run_at_the_same_time(self, rx, server, tmp_path):
        (meeting := tmp_path / "meeting").mkdir()
        wait = f"mktemp -p {meeting}; until [ $(ls {meeting} | wc -l) = 3 ]; do sleep 0.02; done"
        server.respond = by_branch(rx, *[[call("exec", command=wait, timeout_s=60), done()]] * 3)
        rx("meet it", "--flow", "best-of", "--allow-write", meeting, expect=0)
        assert [status for name, status, _ in rx.results() if name == "exec"] == ["ok"] * 3

    def test_with_no_winner_nothing_is_applied(self, rx, server, workspace):
        server.respond = by_branch(rx, *[[write("x", "no"), done()]] * 2)
        rx(
            "do it",
            "--flow",
            "best-of",
            "--check",
            "false",
            "--max-checks",
            "1",
            "--attempts",
            "2",
            expect=1,
        )
        assert "Every branch failed" in rx.outcome()["summary"]
        assert not list(workspace.iterdir())

    def test_a_winner_that_conflicts_with_the_user_is_kept(self, rx, server, workspace):
        def edit_meanwhile(request):
            (workspace / "x").write_text("the user's\n")
            return done()

        server.respond = by_branch(rx, [write("x", "the model's\n"), edit_meanwhile])
        rx("do it", "--flow", "best-of", "--attempts", "1", expect=1)
        (kept,) = rx.home.glob("goals/*/branches/*/copy/*/x")
        assert (kept.read_text(), (workspace / "x").read_text()) == (
            "the model's\n",
            "the user's\n",
        )
        assert str(kept.parent) in rx.outcome()["summary"]

    def test_the_step_limit_is_the_whole_goals(self, rx, server):
        script = [call("exec", command=f"echo {n}") for n in range(3)]
        server.respond = by_branch(rx, *[[*script, done()]] * 3)
        stopped = rx("do it", "--flow", "best-of", "--max-steps", "4", expect=3)
        assert len(server.requests) == 4
        assert "--max-steps 8" in stopped.stderr
        rx("resume", "--max-steps", "12", expect=0)
        assert len(server.requests) == 12
        replays(rx)


class TestIngest:
    def test_the_label_picks_the_worker_and_each_has_its_model(self, rx, server, workspace):
        models = "--stage-model", "classifier=small", "--stage-model", "worker=large"
        server.script(submit(intent="execution", confidence=0.9), write("a", ""), done())
        rx("make a", "--flow", "ingest", "--id", "one", *models, expect=0)
        assert started(rx, "one") == ["classifier.1", "execution.1"]
        assert [request["model"] for request in server.requests] == ["small", "large", "large"]
        assert tools_of(server.requests[0]) == {"submit"}

        server.script(reply("Analysis."), reply("It is empty."))
        answer = rx("ask", "what is a?", "--flow", "ingest", "--id", "two", "-q", expect=0).stdout
        assert (answer, started(rx, "two")[-1]) == ("It is empty.\n", "analysis.1")

        server.script(reply('```json\n{"intent": "planning"}\n```'), reply("1. Think."))
        rx("plan b", "--flow", "ingest", "--id", "three", expect=0)
        assert started(rx, "three")[-1] == "planning.1"
        assert "write_file" not in tools_of(server.requests[-1])

    def test_nonsense_is_ambiguous_and_gets_a_question_back(self, rx, server):
        server.script(submit(intent="banana"), reply("Lorem ipsum"))
        asked = rx("flow", "run", "ingest", "it", "--approvals", "auto", expect=5)
        assert rx.data("stage.finished")[0]["artifact"] == {"intent": "ambiguous", "confidence": 0}
        assert "What would you like" in asked.stderr

        server.script(submit(intent="analysis"), reply("It is a folder."))
        rx("resume", "explain this folder", expect=0)
        assert "explain this folder" in said(server.requests[-1])
        assert started(rx) == ["classifier.1", "ambiguous.1", "classifier.2", "analysis.1"]
        replays(rx)


def test_react_shows_a_thought_before_each_action(rx, server, workspace):
    server.script(
        write("unthought", ""),
        call("write_file", thought="The file is missing.", path="a", content="1"),
        calls(call("exec", command="cat a"), text="Now I check it."),
        call("think", thought="A tool's own argument stays."),
        call("calculator", thought="harmless", expression="6*7"),
        done(),
    )
    tools = "--tool", "think", "--tool", "calculator"
    shown = rx("make a", "--flow", "react", *tools, "--deny", "calculator:6*", expect=0).stdout

    assert [status for _, status, _ in rx.results()] == ["error", "ok", "ok", "ok", "denied", "ok"]
    assert [path.name for path in workspace.iterdir()] == ["a"]
    assert shown.index("The file is missing.") < shown.index("write_file a")
    assert shown.count("Now I check it.") == 1
    assert server.requests[0]["tools"][0]["function"]["parameters"]["required"][0] == "thought"
    replays(rx)

"""The `delegate` tool."""

from tests.flows.support import replays, said, tools_of, verdict, write
from tests.support.command import until
from tests.support.turns import call, done, reply, with_usage

WITH = "--tool", "delegate"


def test_a_child_has_its_own_context_and_only_its_summary_comes_back(rx, server, workspace):
    server.script(
        call("delegate", goal="make a"),
        *(write("a", "the child's detail"), done("Made a.")),
        call("delegate", goal="look", read_only=True),
        *(call("exec", command="touch b"), reply("Saw a.")),
        *(write("c", ""), done()),
    )
    rx("the parent's secret plan", *WITH, "--check", "test -f c", expect=0)

    assert "secret plan" not in said(server.requests[1])
    assert "delegate" in tools_of(server.requests[0]) - tools_of(server.requests[1])
    assert "write_file" not in tools_of(server.requests[4])
    assert "Made a." in said(server.requests[-1])
    assert "detail" not in str(server.requests[-1])
    assert sorted(path.name for path in workspace.iterdir()) == ["a", "c"]
    replays(rx)
    rx("undo", expect=0)
    assert not list(workspace.iterdir())


def test_a_child_has_no_more_rights_and_waits_for_approval_like_its_parent(rx, server, workspace):
    server.script(call("delegate", goal="x"), call("exec", command="curl x"), write("a", ""))
    options = "--deny", "curl*", "--approvals", "all", "--allow", "delegate:*"
    assert "--call c1.delegate.c2" in rx("do it", *WITH, *options, expect=5).stderr
    assert rx.results()[0][1] == "denied"
    assert not (workspace / "a").exists()

    rx("approve", expect=0)
    server.script(done("Child."), done())
    rx("resume", expect=0)
    assert (workspace / "a").exists()
    replays(rx)


def test_a_flows_guard_watches_the_child_too(rx, server):
    server.script(
        call("delegate", goal="x"), call("exec", command="git push"), verdict(False), done(), done()
    )
    rx("do it", *WITH, "--flow", "guarded", "--approvals", "auto", expect=0)
    assert [
        review["gate"] for review in rx.data("call.reviewed") if review["verdict"] == "deny"
    ] == ["guard"]


def test_a_child_gets_half_of_what_is_left_and_its_steps_count(rx, server):
    looks = [with_usage(call("exec", command=f"echo {n}"), 100, 0) for n in range(9)]
    server.script(with_usage(call("delegate", goal="x"), 100, 0), *looks[:2], done())
    rx("do it", *WITH, "--max-total-tokens", "500", "--id", "tokens", expect=0)
    assert "token limit: 200 of 200" in rx.results("tokens")[-2][2]

    server.script(call("delegate", goal="x"), *looks[:4])
    rx("do it", *WITH, "--max-steps", "5", "--id", "steps", expect=3)
    assert "step limit (2)" in rx.results("steps")[2][2]
    assert not server.turns_left


def test_a_childs_steps_count_toward_its_stages(rx, server, flow):
    looks = [call("exec", command=f"echo {n}") for n in range(3)]
    server.script(call("delegate", goal="x"), *looks[:2], call("delegate", goal="y"), looks[2])
    rx("do it", *WITH, "--flow", flow("[stages.work]\nmax_steps = 5"), expect=1)
    assert (rx.outcome()["summary"], len(server.requests)) == ("Reached the step limit (5).", 5)


def test_a_killed_goal_goes_on_inside_the_child(rx, server, workspace):
    command = "echo ran >> count; until [ -e go ]; do sleep 0.02; done; echo finished"
    server.script(call("delegate", goal="x"), call("exec", command=command), done("Child."), done())
    process = rx.start("do it", *WITH)
    until((workspace / "count").exists)
    process.kill()
    rx.finish(process)
    assert rx.json("show")[0]["open_call"]["call"] == "c1.delegate.c1"
    (workspace / "go").touch()

    rx("resume", expect=0)
    assert (workspace / "count").read_text() == "ran\n"
    assert [(name, output.strip()) for name, _, output in rx.results()][:3] == [
        ("exec", "finished"),
        ("done", "Recorded."),
        ("delegate", "Child."),
    ]
    replays(rx)

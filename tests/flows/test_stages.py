"""Each kind of stage, and how a result is judged."""

import json

import pytest

import rx as library
from tests.flows.support import replays, said, started, steps_in, submit, tools_of, verdict, write
from tests.support.command import RX, until
from tests.support.terminal import Terminal
from tests.support.turns import call, done, http_error, reply, with_usage

JUDGED = """
    [stages.author]
    produces = "draft"
    retries = 5
    approve = true
    schema = { type = "object", required = ["n"], properties.n = { type = "integer" } }
    validate = [
        { stage = "reviewer" },
        { stage = "censor" },
        { command = '[[ $RX_IN_DRAFT != *:2} ]]', reason = "Not two." },
        { rule = "draft.n > 1", reason = "{{ draft.n }} is too small." },
    ]

    [stages.reviewer]
    role = "verifier"
    tools = []

    [stages.censor]
    role = "guard"
    tools = []
"""


def test_validation_has_a_fixed_order_and_each_rejection_goes_back(rx, server, flow):
    server.script(
        *(submit(n="one"), submit(n=1), submit(n=2)),
        *(submit(n=3), verdict(False, "Unlucky.")),
        *(submit(n=4), verdict(True), verdict(True)),
    )
    assert "Accept the result" in rx("pick it", "--flow", flow(JUDGED), expect=5).stderr
    rx("deny", "Too even.", expect=0)
    server.script(submit(n=5), verdict(True), verdict(True))
    rx("resume", expect=5)
    rx("approve", expect=0)
    assert rx("resume", "-q", expect=0).stdout == '{"n": 5}\n'

    verdicts = [
        f"{e['data']['by']}{'!' * (e['data']['verdict'] == 'reject')}"
        for e in rx.events()
        if e["type"] == "stage.judged" and e["run"] == "author.1"
    ]
    assert " ".join(verdicts) == (
        "flow schema! schema rule! schema rule command! schema rule command censor! "
        "schema rule command censor reviewer user! schema rule command censor reviewer user"
    )
    told = said(server.requests[-3])
    for reason in ("not of type 'integer'", "1 is too small.", "Not two.", "Unlucky.", "Too even."):
        assert reason in told
    replays(rx)


def test_rejections_are_bounded_and_a_judge_that_fails_rejects(rx, server, flow):
    server.script(submit(n=7), reply("Fine by me."), reply("Really."), reply("Yes!"))
    rx("pick it", "--flow", flow(JUDGED.replace("retries = 5", "retries = 0")), expect=1)
    assert "`censor` gave no verdict" in rx.outcome()["summary"]


def test_commands_get_artifacts_as_text_and_pass_the_gate(rx, server, flow, workspace):
    hostile = "'; touch pwned; $(touch pwned) `touch pwned` \"\n{{ goal }}"
    mine = flow("""
        [stages.list]
        kind = "command"
        command = 'echo $LIST'
        schema = { type = "object", properties.names = { type = "array" } }
        next = "each"

        [stages.each]
        kind = "loop"
        over = "list.names"
        body = "save"
        next = "push"

        [stages.save]
        kind = "command"
        reads = ["item", "goal"]
        command = 'printf %s "$RX_IN_GOAL" > "$RX_IN_ITEM"'

        [stages.push]
        kind = "command"
        command = "git push"
    """)
    no_model = {"RX_MODEL": None, "RX_BASE_URL": None, "LIST": '{"names": ["a", "b"]}'}
    rx(hostile, "--flow", mine, "--deny", "git push*", env=no_model, expect=1)

    assert {path.name: path.read_text() for path in workspace.iterdir()} == dict.fromkeys(
        "ab", hostile
    )
    assert rx.results()[-1][1] == "denied"
    assert "no model" in rx("replay", "--request", "1", expect=2).stderr
    replays(rx)


def test_no_flow_is_done_while_the_check_fails(rx, server, flow):
    mine = flow('[stages.judge]\nrole = "verifier"')
    server.script(verdict(True, "Perfect."))
    rx("do it", "--flow", mine, "--check", "echo broken; false", "--id", "one", expect=1)
    assert "broken" in rx.outcome("one")["summary"]

    rx("do it", "--flow", mine, "--check", "true", "--check-first", "--id", "two", expect=0)
    assert (started(rx, "two"), rx.outcome("two")["verified"]) == ([], True)
    replays(rx, "two")


def test_a_check_that_passed_before_a_wait_is_run_again(rx, server, flow):
    mine = flow("[stages.work]\ncheck = true\napprove = true")
    server.script(write("a", ""), done())
    rx("do it", "--flow", mine, "--check", "test -e a", expect=5)
    rx("undo", expect=0)
    rx("approve", expect=0)
    rx("resume", expect=1)
    assert "The check failed" in rx.outcome()["summary"]
    replays(rx)


def test_a_command_has_its_stages_time_and_room_for_its_json(rx, flow):
    mine = flow("""
        result = "{{ len(list.names) }}"

        [stages.list]
        kind = "command"
        command = '''echo '{"names": ['$(seq -s, 12000)']}' '''
        schema = { type = "object" }
        validate = { command = "true" }
        max_time = "1h"
    """)
    assert rx("do it", "--flow", mine, "-q", expect=0).stdout == "12000\n"
    assert [call["args"]["timeout_s"] > 3600 for call in rx.data("tool.requested")] == [True] * 2


def test_a_stage_sees_only_its_inputs_and_tools(rx, server, flow, workspace):
    mine = flow("""
        [stages.first]
        instructions = "Be first."
        tools = ["python"]
        next = "second"

        [stages.second]
        reads = ["first"]
        tools = ["python", "write_file"]
        read_only = true
        next = "third"

        [stages.third]
        reads = []
    """)
    opens = "open('{}', 'w').close()"
    server.script(
        *(call("python", code=opens.format("one")), done("First's word.")),
        *(call("python", code=opens.format("two")), reply("Second's word.")),
        *(write("three", ""), done()),
    )
    rx("the goal's words", "--flow", mine, "--tool", "think", expect=0)

    first, _, second, _, third, _ = server.requests
    assert (tools_of(first), tools_of(second)) == ({"python", "done"}, {"python", "done"})
    assert {"think", "exec"} <= tools_of(third) - {"python"} == tools_of(third)
    assert "First's word." in said(second)
    assert not any(text in said(second) for text in ("goal's words", "Be first"))
    assert "word" not in said(third)
    assert sorted(path.name for path in workspace.iterdir()) == ["one", "three"]


@pytest.mark.parametrize(
    ("limit", "turn"),
    [
        ("max_steps = 1", call("list_dir")),
        ("max_total_tokens = 50", with_usage(call("list_dir"), 40, 20)),
        ('max_time = "1s"', call("exec", command="sleep 100")),
    ],
)
def test_a_stages_own_limit_fails_it_and_the_flow_goes_on(rx, server, flow, limit, turn):
    mine = flow(f"""
        [stages.hasty]
        {limit}
        on_failure = [{{ when = "'limit' in failure.reason", to = "rescue" }}]

        [stages.rescue]
        kind = "command"
        command = "echo rescued"
    """)
    server.script(turn)
    assert rx("do it", "--flow", mine, "-q", expect=0).stdout == "rescued\n"
    replays(rx)


def test_the_goals_budget_covers_every_stage(rx, server):
    server.script(with_usage(submit(tasks=["a"]), 40, 20), with_usage(done(), 40, 20))
    rx("do it", "--flow", "plan", "--max-total-tokens", "100", expect=3)
    server.script(http_error(401))
    rx("resume", "--max-total-tokens", "9000", expect=4)
    server.script(verdict(True))
    rx("resume", "--stage-model", "verifier=other", expect=0)
    assert [request["model"] for request in server.requests] == ["scripted"] * 3 + ["other"]
    replays(rx)


BRANCHES = """
    result = "{{ left }} {{ right }}"

    [stages.both]
    kind = "parallel"
    branches = ["left", "right"]

    [stages.left]
    kind = "command"
    command = "sleep 0.2; sed -i 1s/.*/left/ text; echo L"

    [stages.right]
    kind = "command"
    command = "sed -i LINEs/.*/right/ text; touch new; echo R"
"""


def test_branches_are_merged_all_or_nothing(rx, flow, workspace):
    (text := workspace / "text").write_text("1\n2\n3\n4\n5\n")
    rx("do it", "--flow", flow(BRANCHES.replace("LINE", "1")), "--id", "clash", expect=1)
    assert "text" in rx.outcome("clash")["summary"]
    assert (text.read_text(), list(workspace.iterdir())) == ("1\n2\n3\n4\n5\n", [text])

    assert (
        rx("do it", "--flow", flow(BRANCHES.replace("LINE", "5")), "-q", expect=0).stdout == "L R\n"
    )
    assert text.read_text() == "left\n2\n3\n4\nright\n"
    assert (workspace / "new").exists()


@pytest.mark.parametrize(
    "options", [("--worker", "inline"), ("--worker", "cmd:rx worker"), ("--isolate",)]
)
def test_branches_work_wherever_the_tools_run(rx, flow, workspace, options):
    (text := workspace / "text").write_text("1\n2\n3\n4\n5\n")
    options = [option.replace("cmd:rx", f"cmd:{RX}") for option in options]
    rx("do it", "--flow", flow(BRANCHES.replace("LINE", "5")), *options, expect=0)
    if "--isolate" in options:
        assert "left" not in text.read_text()
        rx("apply", expect=0)
    assert text.read_text() == "left\n2\n3\n4\nright\n"
    assert not list(rx.home.glob("spools/*/copy"))
    until(lambda: not rx.workers())


ASKING = """
    [stages.both]
    kind = "parallel"
    branches = ["one", "two"]

    [stages.one]
    kind = "approval"
    text = "First?"

    [stages.two]
    kind = "approval"
    text = "Second, for {{ goal }}?"
"""


def test_each_branch_waits_for_its_own_answer(rx, flow):
    waiting = rx("do it", "--flow", flow(ASKING), "--approvals", "auto", expect=5).stderr
    assert "First?" in waiting
    assert "Second, for do it?" in waiting
    rx("approve", "--call", "two.1.2.1.c1", expect=0)
    assert "Second" not in rx("resume", expect=5).stderr
    rx("deny", "Not today.", expect=0)
    rx("resume", expect=1)
    assert "Not today." in rx.outcome()["summary"]
    replays(rx)


def test_on_a_terminal_the_branches_ask_in_turn(rx, flow):
    terminal = Terminal(rx, "do it", "--flow", flow(ASKING))
    for number in (1, 2):
        until(lambda number=number: terminal.text.count("Accept it?") == number)
        terminal.type("y\n")
    assert terminal.finish()[1] == 0
    assert len(rx.data("flow.asking")) == 2


def test_a_message_reaches_the_stage_at_work_and_every_later_one(rx, server):
    def say_meanwhile(request):
        rx("say", "steered", "use tabs", expect=0)
        return call("list_dir")

    server.script(submit(tasks=["a"]), say_meanwhile, done(), verdict(True))
    rx("do it", "--flow", "plan", "--id", "steered", expect=0)
    assert [said(request).count("use tabs") for request in server.requests] == [0, 0, 1, 1]

    server.script(submit(tasks=["b"]), done("Second round."), verdict(True))
    assert rx("resume", "and b", "-q", expect=0).stdout == "Second round.\n"
    assert all(text in said(server.requests[4]) for text in ("use tabs", "and b", "had ended"))
    assert started(rx)[-1] == "r2.verifier.1"
    replays(rx)


def test_attempts_walk_the_flow_again_on_restored_files(rx, server, workspace):
    server.script(write("bad", ""), done("No luck.", success=False), write("good", ""), done())
    rx("do it", "--flow", "guarded", "--attempts", "2", expect=0)
    assert [path.name for path in workspace.iterdir()] == ["good"]
    assert "No luck." in said(server.requests[2])
    replays(rx)


def test_a_fork_goes_on_inside_its_stage(rx, server, tmp_path):
    server.script(submit(tasks=["a"]), write("a", "1"), write("a", "2"), done(), verdict(True))
    rx("do it", "--flow", "plan", "--id", "first", expect=0)
    rx("fork", "first", "--at", "2", "--id", "second", "-C", tmp_path / "other", "try 3", expect=0)
    server.script(done("Left at 1."), verdict(True))
    rx("resume", "second", expect=0)
    assert (steps_in(server.requests[5]), "try 3" in said(server.requests[5])) == (1, True)
    assert (tmp_path / "other/a").read_text() == "1"
    replays(rx, "second")


def test_replay_names_a_decision_that_the_flow_would_not_make(rx, server, tmp_path):
    server.script(submit(intent="analysis"), reply("Yes."))
    rx("do it", "--flow", "ingest", expect=0)
    events = rx.events()
    routed = next(event for event in events if event["type"] == "stage.routed")
    routed["data"]["to"] = "execution"
    (edited := tmp_path / "edited.jsonl").write_text("".join(json.dumps(e) + "\n" for e in events))
    assert f"seq {routed['seq']}" in rx("replay", edited, expect=1).stderr


def test_the_python_api_takes_a_flow(host, server):
    server.script(submit(intent="analysis"), reply("Nothing."))
    result = library.ask("what?", flow="ingest", stage_model={"classifier": "small"})
    assert (result.summary, server.requests[0]["model"]) == ("Nothing.", "small")
    with pytest.raises(library.UsageError, match="Unknown pipeline: nope"):
        library.run("x", flow="nope")

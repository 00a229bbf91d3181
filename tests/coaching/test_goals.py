"""Goals in envelope mode, as a user runs them. Only the model's replies are scripted."""

import json

import pytest

from tests.coaching.support import allows, last_turn, run, save, then_done
from tests.support.command import RX
from tests.support.server import ScriptedServer, call, done, reply

CALC = "def add(a, b):\n    return a - b\n\n\ndef double(n):\n    return 2 * n\n"
FIXED = CALC.replace("a - b", "a + b")
CHECK = "python3 -B -c 'from calc import add; assert add(1, 2) == 3, \"no sum\"'"


def script(server, *texts):
    server.script(*map(reply, texts))


def objections(rx):
    return [review["reason"] for review in rx.data("call.reviewed") if review["gate"] == "coach"]


def test_a_fix_takes_one_step_keeps_the_files_form_and_replays(rx, server, workspace, lay_out):
    lay_out({"calc.py": b"\xef\xbb\xbf" + CALC.replace("\n", "\r\n").encode()})
    script(server, then_done(save("calc.py", "def add(a, b):\n    return a + b\n")))
    ran = rx("Fix add in calc.py", "--check", CHECK, "--id", "g", expect=0)

    saved = (workspace / "calc.py").read_bytes()
    assert saved == b"\xef\xbb\xbf" + FIXED.replace("\n", "\r\n").encode()
    assert last_turn(server) == (
        f"Files: calc.py\n\ncalc.py:\n```python\n{CALC}```\n\nGoal: Fix add in calc.py"
    )
    assert "showed the model calc.py" in ran.stdout
    assert "Save calc.py" not in ran.stdout
    assert json.loads(rx("replay", "g", "--request", 1, expect=0).stdout) == server.requests[0]
    rx("undo", "g", expect=0)
    assert b"a - b" in (workspace / "calc.py").read_bytes()


def test_a_model_with_tool_calls_meets_none_of_it(rx, lay_out):
    lay_out({"calc.py": CALC})
    with ScriptedServer("llamacpp") as strong:
        strong.script(call("write_file", path="calc.py", content="("), done())
        rx("Fix add in calc.py", "--base-url", strong.url, expect=0)
    assert "grammar" not in strong.requests[0]
    assert (rx.data("message.added"), objections(rx)) == ([], [])


def test_a_server_without_grammars_gets_the_files_and_a_schema(rx, workspace, lay_out):
    lay_out({"calc.py": CALC})
    with ScriptedServer("ollama", tools=False) as ollama:
        ollama.script(done(), call("edit_file", path="calc.py", old="a - b", new="a + b"), done())
        rx("Fix calc.py", "-m", "ollama:scripted", "--base-url", ollama.root, expect=0)
    assert CALC in ollama.requests[0]["messages"][-1]["content"]
    assert "edit_file" in json.dumps(ollama.requests[0]["format"])
    assert objections(rx) == ["Nothing has been done yet."]
    assert (workspace / "calc.py").read_text() == FIXED


@pytest.mark.parametrize("worker", ["local", "inline", "cmd"])
def test_only_what_the_model_may_read_is_shown_and_no_secret_unasked(
    rx, server, workspace, lay_out, tmp_path, worker
):
    (tmp_path / "outside.txt").write_text("far away")
    (workspace / "link.txt").symlink_to(tmp_path / "outside.txt")
    lay_out({"a.txt": "key sk-test-0123456789abcdef\n", "b.txt": "denied", "c.txt": "welcome"})
    lay_out({".gitignore": "local.py\n", "local.py": "unshared"} if worker != "cmd" else {})
    lay_out({".env": "dotted", "secrets.json": "hushed", "logo.bin": b"\0\1" * 99})
    rx.env["OPENAI_API_KEY"] = "sk-test-0123456789abcdef"
    script(server, "Done. It is a key.")
    place = f"cmd:cd {workspace} && {RX} worker" if worker == "cmd" else worker
    rx(
        "What is in a.txt, b.txt and .env?",
        "--deny",
        "read_file:b.txt",
        "--worker",
        place,
        expect=0,
    )

    shown = last_turn(server)
    assert "key [secret:OPENAI_API_KEY]" in shown
    assert "welcome" in shown
    withheld = ("denied", "dotted", "hushed", "far away", "unshared")
    assert not [word for word in withheld if word in shown]


def test_nothing_is_read_unasked_where_every_call_needs_approval(rx, server, lay_out):
    lay_out({"calc.py": CALC})
    script(server, "Show me calc.py")
    rx("Fix calc.py", "--approvals", "all", expect=5)
    assert last_turn(server) == "Goal: Fix calc.py"
    assert allows(server.requests[0]["grammar"], "Show me calc.py")


def test_a_large_workspace_shows_what_the_goal_and_the_check_lead_to(rx, server, lay_out):
    lay_out({f"docs/page{n}.md": f"page {n}\n" for n in range(60)})
    lay_out({"src/calc.py": CALC, "src/test_calc.py": "from calc import add\n"})
    lay_out({"data/big.csv": "".join(f"{n},row\n" for n in range(5000))})
    script(server, "I give up. Too hard.")
    rx("Make the tests pass, using big.csv", "--check", "python3 src/test_calc.py", expect=1)

    shown = last_turn(server)
    assert "(and more)" in shown
    assert f"src/calc.py:\n```python\n{CALC}```" in shown
    assert "data/big.csv (only its start):\n```csv\n0,row\n" in shown
    assert "page 1" not in shown
    assert len(shown) < 1500


def test_what_a_command_made_is_shown_and_python_runs_as_written(rx, server, workspace, lay_out):
    lay_out({"in.csv": "a\n", "old.txt": "x\n"})
    code = 'import os\nos.remove("old.txt")\nopen("out.txt", "w").write("$HOME `id`\\n")'
    script(server, run(code, "python"), "Done. Made.")
    rx("From in.csv make out.txt", expect=0)
    assert (workspace / "out.txt").read_text() == "$HOME `id`\n"
    assert "Not there yet: out.txt" in server.requests[0]["messages"][-1]["content"]
    assert server.requests[1]["messages"][-2]["content"] == run(code, "python")
    assert last_turn(server) == (
        "It ran.\n\nFiles: in.csv, out.txt\nGone: old.txt\n\nout.txt:\n```text\n$HOME `id`\n```"
    )


def test_after_a_failed_check_the_files_stand_in_for_the_wrong_reply(rx, server, lay_out):
    lay_out({"calc.py": CALC})
    wrong = CALC.replace("a - b", "a * b")
    script(server, then_done(save("calc.py", wrong)), then_done(save("calc.py", FIXED)))
    rx("Fix add in calc.py", "--check", CHECK, expect=0)

    first, second = server.requests
    assert second["messages"][:-1] == first["messages"][:-1]
    assert last_turn(server).startswith(f"Files: calc.py\n\ncalc.py:\n```python\n{wrong}```")
    assert "no sum" in last_turn(server)
    assert last_turn(server).endswith("Goal: Fix add in calc.py")
    assert second["temperature"] > first["temperature"]


def test_a_further_attempt_and_a_later_message_are_briefed_anew(rx, server, workspace, lay_out):
    lay_out({"calc.py": CALC})
    script(server, then_done(save("calc.py", CALC.replace("-", "*"))))
    script(server, then_done(save("calc.py", FIXED)), then_done(save("b.py", "b = 2\n")))
    rx("Fix calc.py", "--check", CHECK, "--max-checks", 1, "--attempts", 2, "--id", "g", expect=0)
    opening = server.requests[0]["messages"][-1]["content"].removesuffix("Goal: Fix calc.py")
    assert last_turn(server).startswith(opening)

    lay_out({"b.py": "b = 1\n"})
    rx("resume", "g", "Now raise b in b.py", expect=0)
    assert "b.py:\n```python\nb = 1\n```" in last_turn(server)
    assert (workspace / "b.py").read_text() == "b = 2\n"
    rx("replay", "g", expect=0)


@pytest.mark.parametrize(
    ("goal", "slip", "objection"),
    [
        ("Fix calc.py", save("calc.py", "def add(a, b:\n"), "not valid Python"),
        ("Fix calc.py", save("calc.py", CALC), "leaves calc.py as it is"),
        ("Fix calc.py", save("calc.py", "print(1)\n"), "would lose add, double"),
        ("Fix calc.py", save("calc.py", CALC.replace("a - b", "math.pi")), "uses math without"),
        ("Fix a.json", save("a.json", '{"on": 1,}\n', "json"), "not valid JSON"),
        ("Add dist to skip", save("skip", "dist\n", "text"), "would lose build"),
        ("Write the script go.py", save("go.py", "def go():\n    print(1)\n"), "never calls"),
        ("Fix calc.py", save("keep.txt", "", "text"), "keep.txt is not to be changed"),
        ("Fix big.log", save("big.log", "x\n", "text"), "not read in full"),
    ],
)
def test_a_slip_is_turned_back_before_it_touches_a_file(
    rx, server, workspace, lay_out, goal, slip, objection
):
    lay_out({"calc.py": CALC, "a.json": "{}\n", "skip": "build\n", "keep.txt": "k\n"})
    lay_out({"big.log": "line\n" * 100})
    before = {path: path.read_bytes() for path in workspace.iterdir()}
    script(server, then_done(slip), "I give up. Sorry.")
    rx(goal, "--check", "true", "--protect", "keep.txt", expect=1)
    assert objection in "".join(objections(rx))
    assert objection in last_turn(server)
    assert {path: path.read_bytes() for path in workspace.iterdir()} == before


@pytest.mark.parametrize(
    ("goal", "command", "objection"),
    [
        ("Count the lines into n.txt", "wc -l calc.py", "n.txt does not exist yet."),
        ("Count the lines into n.txt", ": > n.txt", "n.txt is empty."),
        ("Rename add to plus", "sed -i s/add/plus/ calc.py", "add is still in use.py."),
        ("Rename add to plus", "sed -i s/plus/add/ *.py", "No file has changed yet."),
    ],
)
def test_an_early_done_is_refused_until_the_model_has_insisted(
    rx, server, lay_out, goal, command, objection
):
    lay_out({"calc.py": CALC, "use.py": "from calc import add\n"})
    script(server, run(command), *["Done. It is."] * 4)
    assert "not verified" in rx(goal, expect=0).stdout
    assert objections(rx) == [objection] * 3


def test_a_done_after_nothing_but_looks_is_refused_once(rx, server, lay_out):
    lay_out({"calc.py": FIXED})
    script(server, "Show me calc.py", "Done. It is right.", "Done. It really is.")
    rx("Fix calc.py", expect=0)
    assert objections(rx) == ["Nothing has been done yet."]


def test_the_policy_still_has_the_last_word(rx, server, workspace):
    script(server, then_done(save("a.txt", "a\n", "text")), "I give up. Barred.")
    rx("Make a.txt", "--deny", "write_file:*", expect=1)
    assert not (workspace / "a.txt").exists()
    assert objections(rx) == []


LONG = "RATES = [\n" + "    0.123456789,\n" * 110 + "]\n\n\ndef add(a, b):\n    return a - b\n"


def test_a_part_of_a_long_file_never_replaces_it(rx, server, workspace, lay_out):
    lay_out({"calc.py": LONG})
    script(server, *[save("calc.py", "def lift(self):\n    pass\n")] * 4)
    script(server, then_done(save("calc.py", "def add(a, b):\n    return a + b\n")))
    rx("Fix add in calc.py", expect=0)
    assert "has no one place" in last_turn(server)
    assert (workspace / "calc.py").read_text() == LONG.replace("a - b", "a + b")


def test_a_part_never_undoes_a_change_that_the_model_has_not_seen(rx, server, workspace, lay_out):
    lay_out({"calc.py": CALC})

    def edit_meanwhile(request):
        lay_out({"calc.py": CALC.replace("2 * n", "n + n")})
        return reply(then_done(save("calc.py", "def add(a, b):\n    return a + b\n")))

    server.respond = edit_meanwhile
    rx("Fix add in calc.py", expect=0)
    assert (workspace / "calc.py").read_text() == FIXED.replace("2 * n", "n + n")


def test_a_removal_that_the_user_asked_for_goes_through_at_once(rx, server, workspace, lay_out):
    lay_out({"calc.py": CALC})
    kept = CALC.partition("\n\n")[0] + "\n"
    script(server, then_done(save("calc.py", kept)))
    rx("Remove the unused function from calc.py", expect=0)
    assert (workspace / "calc.py").read_text() == kept


def test_the_start_of_a_file_ends_with_a_whole_line(rx, server, lay_out):
    lay_out({"d.csv": f"{'x' * 110},end\n" * 40})
    script(server, "Done. Rows.")
    rx("What is in d.csv?", expect=0)
    assert ",end\n```" in last_turn(server)


@pytest.mark.parametrize(
    ("goal", "answer"),
    [
        ("Is there a setup.py in this project?", "Done. No."),
        ("Make calc.py write its errors to errors.log", then_done(save("calc.py", FIXED))),
    ],
)
def test_naming_an_absent_file_is_not_always_an_order_for_it(rx, server, lay_out, goal, answer):
    lay_out({"calc.py": CALC})
    script(server, answer)
    rx(goal, expect=0)
    assert allows(server.requests[0]["grammar"], answer)


def test_a_long_goal_in_a_small_window_is_compacted_and_loses_no_file(
    rx, server, workspace, lay_out
):
    code = "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(90))
    lay_out({"big.py": code, **{f"n{n}.md": "n\n" for n in range(9)}})
    turns = iter(["Show me big.py", *(run(f"seq {n} {n + 300}") for n in range(8))])
    last = iter([then_done(save("big.py", "def f1():\n    return 0\n")), "I give up. Lost."])

    def respond(request):
        return reply(next(turns, None) or next(last) if "grammar" in request else "A summary.")

    server.respond = respond
    rx("Look around, then change the big module", "--context-window", 5000, "--id", "g")
    assert rx.data("context.compacted")
    assert (workspace / "big.py").read_text() in (code, code.replace("return 1\n", "return 0\n"))
    rx("replay", "g", expect=0)


def test_a_stage_that_thinks_starts_each_reply_with_its_thought(rx, server, workspace, lay_out):
    lay_out({"calc.py": CALC})
    fix, thought = save("calc.py", FIXED), "I think: It subtracts.\n\n"
    script(server, thought + fix, "I think: That was all.\n\nDone. It adds.")
    rx("Fix add in calc.py", "--flow", "react", "--check", CHECK, expect=0)

    assert [allows(server.requests[0]["grammar"], r) for r in (thought + fix, fix)] == [True, False]
    assert [reply["text"] for reply in rx.data("model.replied")][:2] == [
        "It subtracts.",
        "That was all.",
    ]
    assert server.requests[1]["messages"][-2]["content"].startswith(thought)


def test_a_refused_command_is_not_steered_into_python_and_is_refused_there_too(rx, server):
    push = run("git push")
    hidden = run("import subprocess\nsubprocess.run(['git', 'push'])", "python")
    script(server, push, push, hidden, "I give up. It is not allowed.")
    rx("Publish it", "--approvals", "deny", expect=1)

    assert [status for name, status, _ in rx.results() if name == "exec"] == ["denied"] * 3
    assert allows(server.requests[1]["grammar"], "I give up. It is not allowed.")
    assert allows(server.requests[2]["grammar"], run("ls"))


def test_a_planner_that_looks_in_circles_can_only_submit(rx, server, lay_out):
    lay_out({"calc.py": CALC})
    script(server, *[json.dumps({"tool": "read_file", "args": {"path": "calc.py"}})] * 3)
    rx("Fix add in calc.py", "--flow", "plan", "--max-steps", 3, expect=3)

    formats = [json.dumps(request["response_format"]) for request in server.requests]
    assert [("read_file" in form, "submit" in form) for form in formats] == [
        (True, True),
        (True, True),
        (False, True),
    ]


def test_a_question_gets_the_files_that_it_names_and_an_example_of_an_answer(rx, server, lay_out):
    lay_out({"calc.py": CALC})
    for question, is_shown in ("What is 2 + 2?", False), ("What is in calc.py?", True):
        script(server, json.dumps({"tool": "done", "args": {"summary": "4"}}))
        rx("ask", question, expect=0)
        assert (CALC in last_turn(server)) == is_shown
    system = server.requests[0]["messages"][0]["content"]
    assert ("sets the port 8080" in system, "rm -r" in system) == (True, False)

"""Which replies the grammar leaves a model, and that each of them is read as it was meant."""

import random

import pytest

from rx.advisers.context.compaction import _RESULT_GAP
from rx.core.history import Call
from rx.host.desk import STEERED_CALLS
from rx.host.exhibits import Exhibit, Showing, fenced, read_showing, write_showing
from rx.models.fenced.grammar import grammar_of
from rx.models.fenced.replies import parse_reply, reply_text
from tests.coaching.support import allows, briefed, result, run, save, then_done

FILES = {"app.py": "x = 1\n", "test_app.py": "assert x\n", "rows.csv": "a\n", "in.log": "b\n"}
APP, DONE, GIVE_UP = save("app.py", "x = 2\n"), "Done. Yes.", "I give up. No."
BASH, PYTHON, OUT = run("ls"), run("print(1)", "python"), save("out.txt", "1\n", "text")
WROTE = result("write_file", path="app.py", content="x = 2\n")
FAILED = result("exec", "error", command="ls")
LONG = "".join(f"min{n} = 1\nn{n} = 1\n" for n in range(100))


@pytest.mark.parametrize(
    ("goal", "later", "allowed", "barred"),
    [
        ("Tidy app.py", [], [APP, then_done(APP), BASH, save("sub/b.py", "")], [DONE, GIVE_UP]),
        ("Make the tests pass", [], [APP], [BASH, PYTHON, save("b.py", "")]),
        ("Count in.log into out.txt", [result("exec", "ok", "4\n", command="wc")], [OUT], [DONE]),
        ("Tidy app.py", [], [], [save(path, "") for path in ("/home/app.py", "app.py.new")]),
        ("Fix app.py", [], [], ["Show me other.py", then_done(APP, APP), "Sure! " + APP]),
        ("Fix test_app.py's failure", [], [APP], [save("test_app.py", "")]),
        ("Add a test of x", [], [save("test_app.py", "")], []),
        ("What does app.py do?", [], [DONE], []),
        ("Can you fix app.py?", [], [APP], [DONE]),
        ("Fix app.py", [WROTE], [DONE, BASH], [APP]),
        ("Fix app.py", [WROTE, FAILED], [APP], [DONE]),
        ("Fix app.py", [FAILED] * 2, [APP, PYTHON], [BASH, GIVE_UP]),
        ("Fix app.py", [FAILED] * 3, [GIVE_UP], []),
        ("Move the logs files to old", [], [BASH], [APP, PYTHON]),
        ("Remove the import from app.py", [], [APP], []),
        ("Rename x to y", [], [run("sed -i 's/x/y/' app.py")], [BASH, APP]),
        ("Sum rows.csv into out.txt", [], [PYTHON], [BASH, OUT]),
        ("Count in.log into out.txt", [], [BASH], [PYTHON, OUT]),
        ("Put a 1 in out.txt", [], [OUT, then_done(OUT, APP)], [APP, save("other.txt", "")]),
    ],
)
def test_only_sensible_replies_are_left(goal, later, allowed, barred):
    missing = ["out.txt"] * ("out.txt" in goal)
    grammar = grammar_of(briefed(goal, FILES, *later, missing=missing))
    assert [reply for reply in [*allowed, *barred] if allows(grammar, reply)] == allowed


def test_a_fix_in_a_large_workspace_may_need_a_new_file():
    grammar = grammar_of(briefed("Implement it in b.py", FILES, has_more=True))
    assert allows(grammar, save("b.py", ""))


def test_after_the_first_calls_no_guess_stands_in_the_way():
    grammar = grammar_of(briefed("Move the files", FILES, *[FAILED] * (STEERED_CALLS + 1)))
    replies = [
        APP,
        BASH,
        PYTHON,
        DONE,
        save("test_app.py", ""),
        save("app.py.new", ""),
        "List .git",
    ]
    assert all(allows(grammar, reply) for reply in replies)


@pytest.mark.parametrize("left", ["[Output c1 dropped to fit the window.]", f"a{_RESULT_GAP}z"])
def test_what_compaction_left_of_a_file_is_not_taken_for_it(left):
    grammar = grammar_of(briefed("Go", {}, result("read_file", "ok", left, path="a.py")))
    assert allows(grammar, "Show me a.py")
    assert not allows(grammar, save("a.py", "x = 1\n"))


def edit(old, new):
    return f"Save a.ini with these lines:\n```ini\n{old}```\nchanged to:\n```ini\n{new}```"


def test_a_long_file_is_edited_by_lines_that_it_has():
    desk = briefed("Fix a.ini", {"a.ini": LONG})
    grammar = grammar_of(desk)
    assert allows(grammar, edit("n7 = 1\nmin8 = 1\n", ""))
    for reply in (edit("n7=1\n", ""), edit("n7 = 1\nn8 = 1\n", ""), save("a.ini", "", "ini")):
        assert not allows(grammar, reply)
    (call,) = parse_reply(edit("n7 = 1\n", "n7 = 2\n"), desk)
    old, new = call["args"]["old"], call["args"]["new"]
    assert LONG.count(old) == 1
    assert LONG.replace(old, new) == LONG.replace("\nn7 = 1", "\nn7 = 2")


def test_markdown_may_hold_code_of_its_own():
    text, desk = "Run:\n```sh\nls\n```\nThat is all.\n", briefed("Document it", {})
    reply = then_done(save("new.md", text, "markdown"))
    assert allows(grammar_of(desk), reply)
    assert parse_reply(reply, desk)[0]["args"] == {"path": "new.md", "content": text}


@pytest.mark.parametrize("text", ["Sure.", "Save a:\n```\nopen", f"{APP}\nAnd so on.", "Run this:"])
def test_nothing_runs_from_a_reply_that_is_not_all_actions(text):
    assert parse_reply(text, briefed("Go", {})) == []


PIECES = [
    "```",
    "````",
    "```sh",
    "`",
    "\n",
    "\n",
    '"',
    "\\",
    "é☃",
    "\t",
    "a:",
    "Done. ",
    "Files: x",
]


@pytest.mark.parametrize("seed", range(5))
def test_any_text_is_shown_allowed_and_read_back_unchanged(seed):
    pick = random.Random(seed)
    for _ in range(60):
        text = "".join(pick.choices(PIECES, k=pick.randrange(12))) + "\n"
        path = pick.choice(["a.txt", "my notes.txt", 'sub/"é".txt', "Files"])
        showing = Showing([path], True, ["b"], ["c"], [path], [Exhibit(path, text)] * 2)
        assert read_showing(write_showing(showing)) == showing

        desk = briefed("Edit it", {path: text})
        args = {"path": path, "content": f"{text}more\n"}
        reply = reply_text("", [Call("", "write_file", args)])
        assert reply == f"Save {path}:\n{fenced(args['content'], 'text')}"
        assert allows(grammar_of(desk), reply)
        assert parse_reply(reply, desk) == [{"name": "write_file", "args": args}]

import json
import os
import re

import pytest

from tests.support.server import call, calls, done, reply, stall, with_usage
from tests.support.terminal import Terminal

HOSTILE = "a\x1b]0;title\x07b\x1b[2Jc\x9b1md\u202ee\u2028f"


def test_piped_output_is_plain_and_tells_the_story(rx, server, workspace):
    (workspace / "a.txt").write_text("one\n")
    edit = call("edit_file", path="a.txt", old="one", new="two")
    server.script(
        with_usage(calls(edit, text="I will edit it."), 1000, 20),
        with_usage(call("exec", command="seq 50; exit 3"), 200, 10),
        with_usage(done("Edited."), 34, 4),
    )
    text = rx("edit it", "--id", "g1", expect=0).stdout
    lines = re.sub(r"\d+ms|\d+\.\ds", "TIME", text).splitlines()
    assert text.isascii()
    assert "\x1b" not in text
    assert lines[0] == "goal g1: edit it"
    assert lines[2:4] == ["I will edit it.", "* edit_file a.txt"]
    assert lines[5:9] == ["  | -one", "  | +two", "  ok, TIME", "* exec seq 50; exit 3"]
    assert len(lines) < 23
    assert re.fullmatch(r"See: \S*rx diff g1   Undo: \S*rx undo g1", lines.pop(-2))
    assert lines[-7:] == [
        "  | 50",
        "  | [exit code 3]",
        "  error, TIME",
        "Edited.",
        "Changed 1 file:",
        "  ~ a.txt",
        "done (not verified), 3 steps, 1,234 tokens in, 34 out, TIME",
    ]


def test_a_reply_is_shown_while_it_streams_and_only_once(rx, server):
    server.script(stall(reply("The answer is 42.")), done("The answer is 42."))
    process = rx.start("what is it")
    seen = ""
    while "42." not in seen:
        seen += process.stdout.read(1)
    server.release()
    assert (seen + process.stdout.read()).count("The answer is 42.") == 1


def test_a_terminal_gets_colour_a_sign_of_life_and_a_live_tail(rx, server, workspace):
    command = (
        r"printf 'bui''lding\033[1m 1%%\r\033[31m50%% there\n'; until [ -e go ]; do sleep .02; done"
    )
    server.script(stall(call("exec", command=command)), done())
    terminal = Terminal(rx, "build it")
    terminal.expect("writing a call")
    server.release()
    terminal.expect("    50% there")
    assert rx.results() == []
    (workspace / "go").touch()
    text, code = terminal.finish()
    assert code == 0
    assert "\x1b[32m✓ done" in text
    assert text.count("\x1b[?7l") == text.count("\x1b[?7h")


def test_no_color_is_honoured(rx, server):
    server.script(call("exec", command="false"), done())
    text, _ = Terminal(rx, "a goal", env={"NO_COLOR": "1"}).finish()
    assert "done" in text
    assert not re.search(r"\x1b\[[\d;]*m", text)


@pytest.mark.parametrize("flags", [[], ["-q"]])
def test_text_cannot_drive_the_terminal(rx, server, flags):
    write = call("write_file", path="x", content=HOSTILE)
    server.script(calls(write, call("exec", command=f"#{HOSTILE}"), text=HOSTILE), done(HOSTILE))
    shown = rx(f"goal {HOSTILE}", *flags, expect=0).stdout
    if not flags:
        shown += "".join(rx(*c).stdout for c in (["ls"], ["show"], ["log", "--full"], ["replay"]))
    assert r"a\x1b]0;title" in shown
    assert not re.search("[\x1b\x07\x9b\u202e]", shown)


def test_json_lines_stay_lines(rx, server):
    server.script(done(HOSTILE))
    lines = rx("a goal", "--json", expect=0).stdout.splitlines()
    assert json.loads(lines[-1])["data"]["summary"] == HOSTILE


def test_an_output_that_cannot_hold_the_text_gets_a_stand_in(rx, server):
    server.script(done("Größe ✓"))
    assert rx("a goal", "-q", env={"PYTHONIOENCODING": "ascii"}).stdout == "Gr??e ?\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_no_success(rx, server):
    server.script(done())
    with open("/dev/full", "w") as full:
        for command in (["a goal"], ["log", "--json"]):
            assert "No space" in rx(*command, stdout=full, expect=1).stderr
    assert rx.outcome()["reason"] == "done"


def test_debug_shows_the_traceback(rx):
    process = rx.start("show", "nothing", env={"RX_DEBUG": "1"})
    assert "Traceback" in process.communicate()[1]
    assert process.returncode == 2

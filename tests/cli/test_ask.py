import json
import os

import pytest

from rx.cli.output.answer import SummaryReader
from tests.support.server import call, reply, stall


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


def test_the_first_plain_reply_is_the_answer_and_a_resume_follows_up(rx, server):
    server.script(reply("It adds."), reply("Yes."))
    asked = rx("ask", "review this", "--attach", "-", "-q", input="+ a + b\n", expect=0)
    assert asked.stdout == "It adds.\n"
    assert "+ a + b" in str(server.requests[0])
    assert "answered" in rx("resume", "are you sure?", expect=0).stdout
    rx("replay", expect=0)
    assert "question" in rx("undo", expect=2).stderr


def test_it_reads_and_cannot_write_whatever_the_config_allows(rx, server, workspace):
    (workspace / "notes").write_text("the answer is 42")
    rx.home.mkdir()
    (rx.home / "config.toml").write_text(
        f'sandbox = "off"\napprovals = "auto"\ncheck = "false"\nallow_write = ["{workspace}"]\n'
    )
    server.script(
        call("exec", command="grep answer notes"),
        call("exec", command="touch made"),
        call("exec", command="git push"),
        call("write_file", path="notes", content=""),
        reply("42"),
    )
    rx("ask", "what is the answer?", expect=0)
    assert [status for _, status, _ in rx.results()] == ["ok", "error", "denied", "error"]
    assert os.listdir(workspace) == ["notes"]
    assert (workspace / "notes").read_text() == "the answer is 42"


def test_without_tools_it_sees_nothing_of_the_workspace(rx, server, workspace):
    (workspace / "AGENTS.md").write_text("private")
    server.script(call("read_file", path="AGENTS.md"), reply("No idea."))
    rx("ask", "--no-tools", "hello", expect=0)
    assert offered(server.requests[0]) == []
    assert "private" not in str(server.requests)


def test_the_answer_streams_in_envelope_mode_and_is_printed_once(rx, server):
    answer = 'A "quote", a \\ and \N{SLIGHTLY SMILING FACE}, then more'
    action = reply(json.dumps({"tool": "done", "args": {"summary": answer}}))
    server.script(stall(action), action)
    asking = rx.start("ask", "what is it?", "--tool-mode", "envelope")
    shown = ""
    while not shown.endswith("then"):
        shown += asking.stdout.read(1) or pytest.fail(shown)
    asking.kill()
    rx.finish(asking)
    assert rx("resume", expect=0).stdout.count(answer) == 1


def test_a_summary_is_read_however_it_is_cut():
    answer = 'A "quote",\n\\u and \N{SLIGHTLY SMILING FACE}'
    reader = SummaryReader()
    assert "".join(map(reader.feed, json.dumps({"summary": answer, "success": True}))) == answer

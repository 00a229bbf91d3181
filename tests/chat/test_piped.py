"""`rx chat` with its messages on standard input, and the chats that it keeps."""

import codecs

import pytest

from tests.chat.support import route, text_of
from tests.support.server import call, done, http_error, reply


def chat(rx, *lines, args=(), expect=0):
    return rx("chat", *args, input="\n".join(lines), expect=expect)


def test_a_later_chat_remembers_and_no_goal_or_usual_search_does(rx, scripts, tmp_path):
    scripts.add(
        decide=map(route, ["answer"] * 4),
        talk=map(reply, ["Noted.", "A heron.", "No idea.", "No idea."]),
        work=[call("recall", query="favourite bird heron"), done()],
    )
    assert chat(rx, "my favourite bird is a heron").stdout == "Noted.\n"
    chat(rx, "which is my favourite bird?", "/goal --tool recall look it up", "/wait")
    assert "is a heron" in text_of(scripts.requests["talk"][1])
    assert "is a heron" not in str(scripts.requests["work"])
    assert "is a heron" not in rx("memory", "search", "heron").stdout
    assert "is a heron" in rx("memory", "search", "heron", "--kind", "chat", expect=0).stdout

    chat(rx, "which is my favourite bird?", args=["-C", tmp_path / "user"])
    listed = rx.json("chat", "--list", "-C", ".")
    assert [(row["messages"], len(row["goals"])) for row in listed] == [(2, 1), (1, 0)]
    rx("chat", "--rm", listed[0]["id"], "--rm", listed[1]["id"][:6], expect=0)
    chat(rx, "which is my favourite bird?")
    assert "heron" not in str(scripts.requests["talk"][2:])
    assert len(rx.json("ls")) == 1


def test_a_script_approves_only_by_naming_the_call(rx, scripts, workspace):
    scripts.add(work=[call("exec", command="touch one"), done()])
    first = chat(
        rx, "/goal make one", "/wait", "y", "/approve", args=["--approvals", "all"], expect=2
    )
    assert not (workspace / "one").exists()
    command = first.stdout.partition("Answer with: ")[2].partition(",")[0]
    assert "done (not verified)" in chat(rx, command, "/wait", args=["--last"]).stdout
    assert (workspace / "one").exists()


def test_no_fault_ends_the_chat_and_the_first_gives_the_exit_code(rx, scripts):
    scripts.add(decide=[http_error(401), route("answer")], talk=[reply("Still here.")])
    result = chat(rx, "hello", "/stpo", "/goal --max-steps x y", "/diff", "hello", expect=4)
    assert result.stdout == "Still here.\n"
    assert all(words in result.stderr for words in ("401", "nearest is /stop", "--max-steps"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_messages_as_people_save_them(rx, scripts, encoding):
    scripts.add(decide=[route("answer")], talk=[reply("Oui.")])
    rx("chat", input=codecs.encode("un café\\\r\nsvp\r\n", encoding), text=False, expect=0)
    assert scripts.requests["talk"][0]["messages"][-1]["content"] == "un café\nsvp"


def test_a_chat_of_a_newer_rx_is_refused_by_name_and_hides_no_other(rx, scripts):
    scripts.add(decide=[route("answer")], talk=[reply("Hi.")])
    chat(rx, "hello")
    (path,) = rx.home.glob("chats/*.jsonl")
    path.with_stem("newer").write_text(path.read_text().replace('"v":1', '"v":2'))
    assert "version 2" in chat(rx, args=["--resume", "newer"], expect=7).stderr
    assert [row["id"] for row in rx.json("chat", "--list")] == [path.stem]


def test_a_wrong_id_sends_no_order_to_another_goal(rx, scripts, tmp_path):
    scripts.add(work=[done(), done()])
    rx("Look there", "--id", "other12", "-C", tmp_path / "user", expect=0)
    orders = "/say other12 delete it", "/resume zzz9999 carry on", "/show --html"
    result = chat(rx, "/goal look here", "/wait", *orders, expect=2)
    assert result.stderr.count("No goal of this workspace") == 2
    assert "for the shell" in result.stderr
    assert len(scripts.requests["work"]) == 2


def test_a_line_past_the_limit_is_refused(rx):
    assert "A line is over 8 MB" in rx("chat", input="x" * (8 * 2**20 + 1), expect=2).stderr

import json
import subprocess

from tests.support.command import until
from tests.support.server import call, calls, done, stall

SECRET = 'hunter2-"quoted"-Xy9'


def test_a_client_starts_inspects_and_follows_up_a_goal(connect, rx, server, workspace):
    rx.env["DB_PASSWORD"] = SECRET
    long = "".join(f"line {number}\n" for number in range(5000))
    write = call("write_file", path="a.txt", content=long)
    leak = call("write_file", path="b.txt", content=f"{SECRET}\n")
    server.script(calls(write, leak, call("exec", command=r"printf '\0\1' > c.bin")))
    server.script(done(f"Used {SECRET}. " + "x" * 50_000), done("Again."))
    text = "--sandbox=off " + "word " * 30_000 + "end"  # more than one argument can hold
    with connect("--client-checks") as mcp:
        goal = mcp.finish(text, check="test -f a.txt")
        assert (goal["state"], goal["verified"], goal["steps"]) == ("done", True, 2)
        assert goal["changed_files"] == ["a.txt", "b.txt", "c.bin"]
        assert goal["result"].startswith("Used [secret:DB_PASSWORD].")
        assert rx.data("goal.started")[0]["text"] == text
        assert (workspace / "a.txt").read_text() == long

        shown = mcp("show_goal", id=goal["id"][:4])
        names = [[c["tool"] for c in step["calls"]] for step in shown["recent_steps"]]
        assert names == [["write_file", "write_file", "exec"], ["done", "check"]]
        assert len(json.dumps(shown)) < 50_000
        (first,) = mcp("show_goal", id=goal["id"], steps=1, until_step=1)["recent_steps"]
        assert (first["step"], first["calls"][2]["status"]) == (1, "ok")

        page = mcp("diff_goal", id=goal["id"])
        rest = mcp("diff_goal", id=goal["id"], offset=page["next_offset"])
        assert page["files"][0] == {"path": "a.txt", "change": "added", "added": 5000, "removed": 0}
        assert rest["next_offset"] is None
        assert long.replace("line", "+line") in page["patch"] + rest["patch"]
        assert rest["patch"].endswith("Binary files differ\n")
        assert "hunter2" not in json.dumps([goal, shown, page, rest])

        mcp("resume_goal", id=goal["id"], message="-")
        assert mcp("wait_for_goal", id=goal["id"])["result"] == "Again."
        assert server.requests[-1]["messages"][-1]["content"] == "-"
        assert [g["id"] for g in mcp("list_goals", state="done")["goals"]] == [goal["id"]]
        assert mcp("list_goals", contains="absent") == {"goals": [], "more": False}


def test_a_wait_blocks_nothing_and_a_goal_outlives_the_server(connect, rx, server):
    server.script(stall(), stall(done("First.")), done("Second."))
    heard = []

    async def on_progress(progress, total, message):
        heard.append(message)

    with connect(mode="legacy") as mcp:
        goal = mcp("start_goal", goal="-")["id"]
        assert rx.data("goal.started")[0]["text"] == "-"
        assert server.stalled.wait(30)
        cancelled = mcp.begin("wait_for_goal", on_progress, id=goal, timeout_s=600)
        assert until(lambda: heard)[0] == f"Goal {goal} is at step 0."
        cancelled.cancel()
        waiting = mcp.begin("wait_for_goal", id=goal, timeout_s=600)
        assert mcp("wait_for_goal", id=goal, timeout_s=0)["state"] == "running"
        assert "is being run" in mcp.error("resume_goal", id=goal)
        assert not waiting.done()
        assert mcp("stop_goal", id=goal)["state"] == "interrupted"
        assert waiting.result().structured_content["state"] == "interrupted"

        assert mcp("resume_goal", id=goal)["state"] == "running"
        until(lambda: len(server.requests) == 2)
        assert mcp("say_to_goal", id=goal, text="-")["unread_messages"] == 1

    # A client that goes away in the middle of a wait.
    process = rx.start("mcp", stdin=subprocess.PIPE)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    wait = {"name": "wait_for_goal", "arguments": {"id": goal}, "_meta": {"progressToken": 7}}
    for message in (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": wait},
    ):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
    assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "rx"
    assert json.loads(process.stdout.readline())["method"] == "notifications/progress"
    ended = rx.finish(process, "")
    assert (ended.returncode, ended.stderr) == (0, "")

    server.release()
    assert rx("wait", goal, "-q", expect=0).stdout == "Second.\n"
    assert [m["text"] for m in rx.data("message.added") if m["source"] == "user"] == ["-"]


def test_a_client_answers_and_denies_but_only_the_user_approves(connect, rx, server, workspace):
    server.script(call("ask_user", question="Which name?"))
    server.script(call("exec", command="touch a"), call("exec", command="touch b"), done())
    with connect("--tool", "ask_user", "--approvals", "all") as mcp:
        asked = mcp.finish("tidy")
        goal = asked["id"]
        assert (asked["waiting"]["is_question"], asked["waiting"]["reason"]) == (
            True,
            "Which name?",
        )
        mcp("say_to_goal", id=goal, text="b")
        waiting = mcp("wait_for_goal", id=goal)["waiting"]
        assert rx.results()[0][2].endswith("b")

        assert mcp("say_to_goal", id=goal, text="yes, approved")["waiting"] == waiting
        assert "waits no more" in mcp.error("deny_call", id=goal, call="c99")
        mcp("deny_call", id=goal, call=waiting["call"], reason="Not that one.")
        parked = mcp("wait_for_goal", id=goal)
        command = ("approve", goal, "--call", parked["waiting"]["call"])
        assert " ".join(command) in parked["next"]
        assert not list(workspace.iterdir())
        rx(*command, expect=0)
        assert mcp("wait_for_goal", id=goal)["changed_files"] == ["b"]

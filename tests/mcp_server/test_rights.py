import os

from tests.support.server import call, done


def test_a_client_gets_no_more_than_the_user_granted(connect, rx, server, workspace):
    (workspace / "inner").mkdir()
    server.script(done(), done(), call("write_file", path="a", content=""), done())
    rx("elsewhere, and private", "--id", "far", "-C", "inner", expect=0)
    rx("with more rights", "--id", "free", "--sandbox", "off", "--allow", "git push*", expect=0)
    with connect("--max-steps", 7, "--deny", "curl*", "--max-time", "1h") as mcp:
        tools = mcp.tools()
        offered = tools["start_goal"].input_schema["properties"]
        assert set(offered) == {"goal", "max_steps", "read_only", "isolate"}
        looking = {name for name, tool in tools.items() if tool.annotations.read_only_hint}
        assert looking == {"list_goals", "show_goal", "diff_goal", "wait_for_goal", "search_memory"}

        for arguments, fault in (
            ({"sandbox": "off"}, "no argument sandbox"),
            ({"attach": ["a.txt"]}, "no argument attach"),
            ({"check": "true"}, "--client-checks"),
            ({"max_steps": 8}, "at most 7"),
            ({"max_steps": 0}, "max_steps: "),
            ({"workspace": ".."}, "The tool takes goal, max_steps, read_only, isolate."),
            ({"goal": None}, "goal: "),
            ({"goal": " "}, "is empty"),
        ):
            assert fault in mcp.error("start_goal", **{"goal": "do it", **arguments})

        assert [goal["id"] for goal in mcp("list_goals")["goals"]] == ["free"]
        assert mcp("show_goal", id="f")["id"] == "free"
        needs = {"say_to_goal": {"text": "go on"}, "deny_call": {"call": "c1"}}
        for name in tools.keys() - {"start_goal", "list_goals", "search_memory"}:
            assert "No goal in" in mcp.error(name, id="far", **needs.get(name, {}))
        for name in ("say_to_goal", "deny_call", "resume_goal"):
            refusal = mcp.error(name, id="free", **needs.get(name, {}))
            assert "(--sandbox, --allow, --deny, --max-steps, --max-time)" in refusal

        goal = mcp.finish("do it", read_only=True, isolate=True, max_steps=1)
        assert (goal["state"], goal["changed_count"]) == ("limit", 0)
        assert os.listdir(goal["private_copy"]) == ["inner"]
        recorded = rx.data("run.configured", goal["id"])[-1]["options"]
        assert (recorded["deny"], recorded["max_time"]) == (["curl*"], 3600)
        assert "at most 7" in mcp.error("resume_goal", id=goal["id"], max_steps=8)
        mcp("resume_goal", id=goal["id"], max_steps=7)
        assert mcp("wait_for_goal", id=goal["id"])["state"] == "done"
        assert "add a message" in mcp.error("resume_goal", id=goal["id"])


def test_a_goal_that_cannot_start_is_an_error_in_the_words_of_rx(connect):
    with connect("--tool", "serch", "--check", "true", "--client-checks") as mcp:
        assert mcp.error("start_goal", goal="do it").startswith("Unknown tool: serch")
        assert "can't be replaced" in mcp.error("start_goal", goal="do it", check="exit 0")
        assert mcp("list_goals")["goals"] == []


def test_it_does_not_serve_a_home_folder_by_accident(rx, workspace):
    result = rx("mcp", env={"HOME": workspace}, expect=2)
    assert "Name a project with -C" in result.stderr
    assert not result.stdout


def test_without_the_package_it_names_what_to_install(rx, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['mcp'] = None\n")
    result = rx("mcp", env={"PYTHONPATH": tmp_path}, expect=2)
    assert ("pip install" in result.stderr, "[mcp]'" in result.stderr) == (True, True)
    assert not result.stdout

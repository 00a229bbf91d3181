from tests.support.server import call, calls, done


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def test_a_profile_stands_between_the_flags_and_everything_else(rx, server, configure):
    configure("""
        profile = "docs"
        max_steps = 7
        tool = ["calculator"]
        deny = ["http:*"]
        [profiles.docs]
        model = "writer"
        instructions = "Write in plain words."
        tools = ["read_file", "think"]
        max_steps = 3
        max_time = "1h"
        deny = "read_file:*.pem"
        """)
    server.script(done(), done(), done())
    rx("go on", "--id", "a", expect=0)
    rx("go on", "--id", "b", "--profile", "docs", "--max-steps", 5, "--tool", "exec", expect=0)
    configure("")
    rx("resume", "b", "more", expect=0)
    assert [request["model"] for request in server.requests] == ["scripted", "writer", "writer"]
    assert offered(server.requests[0]) == ["read_file", "done", "think"]
    assert offered(server.requests[2]) == ["read_file", "done", "exec", "think"]
    assert server.requests[2]["messages"][0]["content"].endswith("Write in plain words.")
    first, second = (rx.data("run.configured", goal)[0] for goal in "ab")
    assert (first["max_steps"], second["max_steps"], first["options"]["max_time"]) == (3, 5, 3600)
    assert first["options"]["deny"] == ["read_file:*.pem", "http:*"]


def test_review_changes_nothing_whatever_the_config_allows(rx, server, configure, workspace):
    configure(
        f'sandbox = "off"\ncheck = "false"\nallow_write = ["{workspace}"]\napprovals = "auto"'
    )
    (workspace / "a.py").write_text("x = 1\n")
    tries = call("exec", command="echo 2 > a.py"), call("write_file", path="a.py", content="2")
    server.script(calls(*tries, call("search", pattern="x =")), done())
    rx("review it", "--profile", "review", env={"RX_SANDBOX": "off"}, expect=0)
    assert [status == "ok" for _, status, _ in rx.results()] == [False, False, True, True]
    assert (workspace / "a.py").read_text() == "x = 1\n"


def test_research_has_the_web_and_no_shell(rx, server):
    server.script(done())
    rx("find out", "--profile", "research", expect=0)
    assert {"web_search", "http", "exec"} & set(offered(server.requests[0])) == {
        "web_search",
        "http",
    }

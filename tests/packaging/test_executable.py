"""Both builds run a goal with an empty PATH and a HOME in which nothing can be written."""

import json
import subprocess
import sys
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters
from websockets.sync.client import connect

from tests.chat.support import Chat, route
from tests.embedded.real_goal import run_and_check_log
from tests.support.server import MODEL, ScriptedServer, call, calls, done, reply
from tests.support.serving import Served
from tests.web.support import Site, page

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

BUILD = Path(__file__).resolve().parents[2] / "scripts/build"
PLUGIN = """
import csv, httpx, pydantic, rx, sqlite3

@rx.tool(tier="read")
def total(table: str) -> float:
    "Add up a table's second column."
    import jsonschema, statistics, tomllib, wave, xml.dom.minidom, zoneinfo
    jsonschema.validate(table, {"type": "string"})
    store = sqlite3.connect(":memory:")
    store.execute("create table t (name, n real)")
    store.executemany("insert into t values (?, ?)", csv.reader(table.splitlines()))
    return store.execute("select sum(n) from t").fetchone()[0]

@rx.gate
def no_secrets(call):
    return rx.Deny("Not that one.") if call.args.get("path") == "b.txt" else None
"""


def build(folder, *options):
    executable = folder / "dist/rx"
    report = subprocess.check_output([BUILD, *options, "--output", executable], text=True)
    assert "needs glibc 2." in report or sys.platform != "linux"
    assert list(executable.parent.iterdir()) == [executable]
    return executable


def results(home):
    (log,) = home.glob("goals/*/events.jsonl")
    events = map(json.loads, log.read_text().splitlines())
    finished = (event["data"] for event in events if event["type"] == "tool.finished")
    return [(result["status"], result["output"]) for result in finished]


@pytest.fixture
def environment(tmp_path):
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    return {"PATH": "", "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}


def test_slim(tmp_path, environment):
    rx = build(tmp_path, "--slim")
    assert rx.stat().st_size <= 25_000_000
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    (home := tmp_path / "rx-home").mkdir()
    (home / "mine.py").write_text(PLUGIN)
    (home / "config.toml").write_text('plugins = ["mine.py"]\n[mcp.far]\ncommand = "/bin/true"')
    environment |= {"RX_HOME": str(home), "RX_DISCOVER": "off"}
    environment |= {"LD_LIBRARY_PATH": "/the/users/own"}

    def run(*args):
        return subprocess.run(
            [rx, *args], cwd=workspace, env=environment, input="", capture_output=True, text=True
        )

    with ScriptedServer() as server:
        server.script(
            call("exec", command="/usr/bin/env > env.txt"),
            call("write_file", path="a.txt", content="hi"),
            call("total", table="a,1\nb,2.5"),
            call("write_file", path="b.txt", content="hi"),
            done(),
        )
        result = run("Write two files.", "--base-url", server.url, "-m", MODEL, "--tool", "total")
    assert result.returncode == 0, result.stderr
    added, (status, why) = results(home)[2:4]
    assert (added, status, "Not that one." in why) == (("ok", "3.5"), "denied", True)
    assert (workspace / "a.txt").read_text() == "hi"
    seen = (workspace / "env.txt").read_text()
    assert "LD_LIBRARY_PATH=/the/users/own" in seen.splitlines()
    for trace in ("rx-bundles", "_internal", "_PYI", "_MEI", "_ORIG", "_rx_", "PYTHONHOME"):
        assert trace not in seen

    assert "Write two files." in run("show", "--html").stdout

    without_engine = run("Write two files.", "-m", "local")
    assert without_engine.returncode == 4
    assert "Install the full executable" in without_engine.stderr
    tools = (["go on", "--tool", tool] for tool in ("far", "web_search"))
    for args in (["mcp"], ["serve"], *tools):
        lacking = run(*args, "--base-url", server.url, "-m", MODEL)
        assert (lacking.returncode, "the full executable" in lacking.stderr) == (2, True), lacking


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return build(tmp_path_factory.mktemp("full"))


def test_full(full, tmp_path, environment):
    assert "Converting" in run_and_check_log(full, tmp_path, environment)


def test_full_serves_goals_and_the_page_and_chats(full, rx, server, monkeypatch):
    monkeypatch.setattr("tests.support.command.RX", str(full))
    rx.env["PATH"] = ""
    server.script(call("write_file", path="a.txt", content="hi"), done())
    server.script(route("answer"), reply("Hello."))
    with Served(rx) as served:
        assert "_internal" in str(psutil.Process(served.process.pid).memory_maps())
        assert "<script" in served.http.get("/").text
        goal = served.start("Write a.txt")["id"]
        address = f"ws://127.0.0.1:{served.port}/v1/goals/{goal}/events?token={served.token}"
        with connect(address, proxy=None) as events:
            assert json.loads(list(events)[-1])["data"]["reason"] == "done"
    chat = Chat(rx)
    chat.is_idle()
    chat.send("hi there", then="Hello.")


def test_full_serves_mcp_and_has_its_tools(full, tmp_path, environment, server, workspace):
    (home := tmp_path / "rx-home").mkdir()
    environment |= {"RX_HOME": str(home), "RX_DISCOVER": "off", "RX_MODEL": MODEL}

    async def run_a_goal():
        args = ["mcp", "-C", str(workspace), "--base-url", server.url]
        command = StdioServerParameters(command=str(full), args=args, env=environment)
        async with Client(command) as client:
            started = await client.call_tool("start_goal", {"goal": "Look around."})
            assert not started.is_error, started
            ended = await client.call_tool(
                "wait_for_goal", {"id": started.structured_content["id"]}
            )
            return ended.structured_content["state"]

    with Site() as site:
        site.pages["/"] = page("<h1>Owls</h1>")
        environment["DDGS_PROXY"] = site.url  # it passes nothing on, so every engine fails
        (home / "config.toml").write_text(
            f'tool = ["time", "http", "web_search"]\n[tools.http]\nallow = ["{site.host}"]\n'
            f'[mcp.time]\ncommand = "{sys.executable}"\nargs = ["-m", "mcp_server_time"]'
        )
        server.script(
            calls(
                call("time__get_current_time", timezone="UTC"),
                call("http", url=f"{site.url}/"),
                call("web_search", query="owls"),
            ),
            done(),
        )
        assert anyio.run(run_a_goal) == "done"
    (_, time), (_, text), (_, search) = results(home)[:3]
    assert ("UTC" in time, "# Owls" in text, "search engines" in search) == (True, True, True)
    assert any("duckduckgo" in str(tunnel) for tunnel in site.tunnels)

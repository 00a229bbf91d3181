"""Both builds run a goal with an empty PATH and a HOME in which nothing can be written.

BUILT_SLIM and BUILT_FULL name files to test, in place of new builds. A release runs `-k smoke`.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import psutil
import pytest
from mcp import Client, StdioServerParameters
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from websockets.sync.client import connect

from tests.chat.support import Chat, route
from tests.embedded.real_goal import run_and_check_log
from tests.insight.test_energy import NVML
from tests.memory.making import onnx_model, pdf, put
from tests.packaging import support
from tests.support.broker import Broker, PoolWorker
from tests.support.command import Rx
from tests.support.server import MODEL, ScriptedServer, call, calls, done, reply
from tests.support.serving import Served
from tests.web.support import Site, page

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

BUILD = support.ROOT / "scripts/build"
PLUGIN = """
import csv, httpx, pydantic, rx, sqlite3

@rx.tool(tier="read")
def total(table: str) -> float:
    "Add up a table's second column."
    import jsonschema, statistics, tomllib, wave, xml.dom.minidom, zoneinfo
    zoneinfo.ZoneInfo("Europe/Paris")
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


@pytest.fixture(scope="module")
def slim(tmp_path_factory):
    return Path(os.getenv("BUILT_SLIM") or build(tmp_path_factory.mktemp("slim"), "--slim"))


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return Path(os.getenv("BUILT_FULL") or build(tmp_path_factory.mktemp("full")))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def full_rx(full, rx, cache, monkeypatch):
    """The `rx` fixture, with the full executable as its command."""
    monkeypatch.setattr("tests.support.command.RX", str(full))
    rx.env |= {"PATH": "", "XDG_CACHE_HOME": str(cache)}
    return rx


@pytest.mark.parametrize("kind", ["slim", "full"])
def test_smoke_an_ordinary_user_runs_a_goal(kind, request):
    """As root on Linux, in a system that has no Python. Else only PATH has none."""
    with support.open_folder() as root:
        shutil.copy(request.getfixturevalue(kind), root / "rx")
        if support.IS_ROOT and sys.platform == "linux":
            command = [*support.bare_system(root), "/rx"]
            place = {"env": {"PATH": "/bin", "HOME": "/home", "RX_DISCOVER": "off"}}
        else:
            (root / "work").mkdir()
            support.hand_over(root)
            command, env = [root / "rx"], {"PATH": "", "HOME": str(root), "RX_DISCOVER": "off"}
            place = {"cwd": root / "work", "env": env, **support.AS_USER}
        pipes = {"input": "", "capture_output": True, "text": True}
        support.run_a_goal(lambda *args: subprocess.run([*command, *args], **place, **pipes))


def test_slim(slim, tmp_path, environment):
    rx = slim
    assert rx.stat().st_size <= 25_000_000
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    (home := tmp_path / "rx-home").mkdir()
    (home / "mine.py").write_text(PLUGIN)
    (home / "config.toml").write_text('plugins = ["mine.py"]\n[mcp.far]\ncommand = "/bin/true"')
    environment |= {"RX_HOME": str(home), "RX_DISCOVER": "off"}
    environment |= {"LD_LIBRARY_PATH": "/the/users/own", "VIRTUAL_ENV": "/the/users/venv"}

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
    assert {"LD_LIBRARY_PATH=/the/users/own", "VIRTUAL_ENV=/the/users/venv"} <= {*seen.splitlines()}
    for trace in ("rx-bundles", "_internal", "_PYI", "_MEI", "_ORIG", "_rx_", "PYTHONHOME"):
        assert trace not in seen

    tracker = run("-B", "-c", "from multiprocessing.resource_tracker import main;main(0)")
    assert (tracker.returncode, tracker.stderr) == (0, "")

    assert "Write two files." in run("show", "--html").stdout
    put(workspace, {"a.pdf": pdf(["A zebra."])})
    assert run("memory", "index", "a.pdf").returncode == 0
    assert "A zebra." in run("memory", "search", "zebra").stdout

    without_engine = run("Write two files.", "-m", "local")
    assert without_engine.returncode == 4
    assert "Install the full executable" in without_engine.stderr
    for args, advice in [
        (["memory", "index", ".", "--backend", "bm25"], "the full executable"),
        (["memory", "index", ".", "--backend", "colbert"], "No executable has PyTorch"),
        (["trace", "export", "--format", "otlp", "--protobuf"], "the full executable"),
        (["worker", "nats://127.0.0.1:1/pool"], "the full executable"),
    ]:
        assert advice in run(*args).stderr
    tools = (["go on", "--tool", tool] for tool in ("far", "web_search"))
    for args in (["mcp"], ["serve"], *tools):
        lacking = run(*args, "--base-url", server.url, "-m", MODEL)
        assert (lacking.returncode, "the full executable" in lacking.stderr) == (2, True), lacking


def test_full(full, tmp_path, environment):
    assert "Converting" in run_and_check_log(full, tmp_path, environment)


def test_smoke_full_searches_in_every_way(full_rx, workspace):
    rx, files = full_rx, {"a.pdf": pdf(["A rocket in orbit."]), "b.txt": "Bread needs an oven."}
    put(workspace, files | {"c.txt": "Flour, and more flour."})
    models = onnx_model(rx.home / "model"), onnx_model(rx.home / "judge", favourite="flour")
    config = '[memory]\nembedding_model = "{}"\nrerank_model = "{}"\n'.format(*models)
    (rx.home / "config.toml").write_text(config)
    rx("memory", "index", ".", "--backend", "hybrid", expect=0)

    def best(query, backend):
        return Path(rx.json("memory", "search", query, "--backend", backend)[0]["path"]).name

    found = best("ovens", "bm25"), best("spacecraft", "dense"), best("bread oven", "hybrid")
    assert found == ("b.txt", "a.pdf", "b.txt")
    (rx.home / "config.toml").write_text(f"{config}rerank = true")
    assert best("bread oven", "hybrid") == "c.txt"


def test_full_meters_a_gpu_and_exports_spans(full_rx, server, tmp_path):
    compile_it = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libnvidia-ml.so.1"]
    subprocess.run(compile_it, input=NVML, text=True, check=True)
    server.script(done())
    driver = {"LD_LIBRARY_PATH": tmp_path, "RX_POWERCAP": tmp_path}
    full_rx("look around", "-m", "llamacpp:scripted", env=driver, expect=0)
    assert full_rx.data("model.replied")[0]["usage"]["joules"] == 7
    spans = full_rx("trace", "export", "--format", "otlp", "--protobuf", text=False, expect=0)
    (resource,) = ExportTraceServiceRequest.FromString(spans.stdout).resource_spans
    assert "chat scripted" in [span.name for span in resource.scope_spans[0].spans]


def test_full_works_in_a_pool(full_rx, server, tmp_path):
    (tmp_path / "far").mkdir()
    with (
        Broker(tmp_path / "broker") as broker,
        Rx(tmp_path / "far-home", tmp_path / "far", "") as far,
    ):
        far.env["XDG_CACHE_HOME"] = full_rx.env["XDG_CACHE_HOME"]
        PoolWorker(far, broker.address()).start()
        server.script(call("exec", command="pwd"), done())
        full_rx("look around", "--worker", broker.address(), expect=0)
    assert str(tmp_path / "far") in full_rx.results()[0][2]


def test_full_drives_an_acp_agent(full_rx, workspace):
    agent = support.ROOT / "tests/flows/fake_acp_agent.py"
    config = f'[agents.mine]\ncommand = "{sys.executable}"\nargs = ["{agent}"]'
    flow = '[stages.work]\nkind = "agent"\nagent = "mine"'
    put(full_rx.home, {"config.toml": config, "flow.toml": flow})
    path = {"PATH": os.environ["PATH"]}
    full_rx("do it", "--flow", full_rx.home / "flow.toml", env=path, expect=5)  # at its `git push`
    assert (workspace / "note").read_text() == "hi"


def test_full_serves_goals_and_the_page_and_chats(full_rx, server):
    rx = full_rx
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

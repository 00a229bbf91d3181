"""The MCP project's own servers. `.ci/run` installs the one from npm."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.command import until
from tests.support.server import call, calls, done
from tests.support.sshd import free_port, server_program

pytestmark = pytest.mark.real

MODERN = """
import sys
from typing import Annotated
from mcp.server.mcpserver import MCPServer
from pydantic import Field

server = MCPServer("modern")

@server.tool()
def add(a: int, b: Annotated[int, Field(json_schema_extra={"x-mcp-header": "B"})]) -> int:
    return a + b

server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
"""
# server-everything has no option for its address, and would listen on every interface.
LOOPBACK = """
const server = require("net").Server.prototype, listen = server.listen;
server.listen = function (port, then) { return listen.call(this, port, "127.0.0.1", then); };
"""


@contextmanager
def serving(command, port, env):
    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, env=env | {"PORT": str(port)}) as process:
        try:
            until(is_listening)
            yield {"url": f"http://127.0.0.1:{port}/mcp"}
        finally:
            process.kill()


@pytest.fixture(params=["stdio", "http"])
def everything(request, rx, tmp_path):
    package = "@modelcontextprotocol/server-everything with npm"
    program = server_program("mcp-server-everything", package)
    if request.param == "stdio":
        yield {"command": program}
    else:
        (preload := tmp_path / "loopback.cjs").write_text(LOOPBACK)
        env = {"PATH": rx.env["PATH"], "NODE_OPTIONS": f"--require {preload}"}
        with serving([program, "streamableHttp"], free_port(), env) as table:
            yield table


def test_everything(rx, server, configure, everything):
    configure('[tools.e__trigger-long-running-operation]\ntimeout = "1s"', e=everything)
    server.script(
        calls(
            call("e__get-sum", a=2, b=3),
            call("e__get-sum", a="two", b=3),
            call("e__get-tiny-image"),
            call("e__get-structured-content", location="Chicago"),
            call("e__get-resource-links", count=2),
            call("e__get-resource-reference"),
            call("e__trigger-long-running-operation", duration=60, steps=2),
            call("e__echo", message="back"),
        ),
        done(),
    )
    rx("run", "go", "--tool", "e", "--approvals", "auto", expect=0)
    total, unfit, image, data, links, resource, slow, echo, _ = (r[1:] for r in rx.results())
    assert total == ("ok", "The sum of 2 and 3 is 5.")
    assert unfit[0] == "error"
    assert "[Attached: " in image[1]
    assert b"data:image/png;base64," in server.bodies[1]
    assert "temperature" in json.loads(data[1])
    assert links[1].count("[Link to the resource demo://") == 2
    assert "[Resource demo://" in resource[1]
    assert slow[0] == "timeout"
    assert echo[1].startswith("Echo: back")


def test_git_commits_and_a_reset_waits_for_a_person(rx, server, configure):
    def git(*args):
        return subprocess.check_output(["git", *args], cwd=rx.workspace, env=rx.env, text=True)

    git("init", "-q")
    (rx.workspace / "a.txt").write_text("a")
    configure(repo={"command": str(Path(sys.executable).with_name("mcp-server-git"))})
    assert [tool["tier"] for tool in rx.json("tools", "repo__git_status")] == ["read"]
    server.script(
        call("repo__git_add", repo_path=".", files=["a.txt"]),
        call("repo__git_commit", repo_path=".", message="Add a"),
        call("repo__git_reset", repo_path="."),
    )
    assert "repo__git_reset" in rx("run", "go", "--tool", "repo", expect=5).stdout
    assert git("log", "--format=%s") == "Add a\n"


def test_a_server_of_the_protocol_without_a_handshake(rx, server, configure):
    port = free_port()
    with serving([sys.executable, "-c", MODERN, str(port)], port, rx.env) as table:
        configure(m=table | {"tier": "read"})
        server.script(call("m__add", a=2, b=3), done())
        rx("run", "go", "--tool", "m", expect=0)
    assert rx.results()[0] == ("m__add", "ok", "5")

"""`rx tools`, the config, and servers that never get as far as a goal."""

import json
import re
import ssl
import subprocess

import pytest

from tests.mcp_client.unruly import HttpServer
from tests.support.command import until


def test_odd_names_and_schemas_become_contracts_that_providers_take(rx, configure, unruly):
    configure(u=unruly("odd"))
    tools = {tool["name"]: tool for tool in rx.json("tools", "u")}
    assert len(tools) == 18  # from five pages, without the nameless and the second of one name
    assert all(re.fullmatch(r"u__[\w-]{1,61}", name, re.ASCII) for name in tools)
    assert {tool["parameters"]["type"] for tool in tools.values()} == {"object"}
    assert max(len(json.dumps(tool)) for tool in tools.values()) < 5000
    tiers = [tools[f"u__{name}"]["tier"] for name in ("echo", "append", "wipe", "exec")]
    assert tiers == ["read", "write", "risky", "risky"]
    assert tools["u__far"]["parameters"]["properties"] == {"n": {}, "any": {}}
    assert tools["u__tree"]["parameters"]["properties"] == {"next": {"$ref": "#/$defs/Node"}}
    assert list(tools["u__tree"]["parameters"]["$defs"]) == ["Node"]
    assert not rx.processes()


def test_the_list_starts_nothing_and_says_what_is_missing(rx, configure, tmp_path):
    configure(
        fine={"command": "touch", "args": ["started"]},
        spaced={"command": "no-such-server --flag"},
        keyed={"url": "http://me:hunter2-77@127.0.0.1:1/mcp", "key_env": "DESK_ID"},
        exec={"command": "true"},
    )
    listing = rx("tools", expect=0)
    assert re.search(r"fine +MCP server .* `rx tools fine`", listing.stdout)
    assert "needs the program no-such-server (`command` is one program" in listing.stdout
    assert "needs the variable DESK_ID" in listing.stdout
    assert "exec" in listing.stderr
    assert "hunter2" not in listing.stdout
    assert "needs the variable DESK_ID" in rx("run", "go", "--tool", "keyed", expect=2).stderr
    assert "so ask for fine" in rx("run", "go", "--tool", "fine__one", expect=2).stderr
    assert "Set sandbox = true" in rx("run", "go", "--tool", "fine", "--no-net", expect=2).stderr

    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['mcp'] = None")
    bare = rx("tools", "fine", env={"PYTHONPATH": tmp_path}, expect=2)
    assert re.search(r"pip install .*'/.*\[mcp\]'", bare.stderr)
    assert not (rx.workspace / "started").exists()
    assert rx.json("ls") == []


def test_a_workspace_names_a_server_only_once_trusted(rx):
    (rx.workspace / "rx.toml").write_text('[mcp.theirs]\ncommand = "touch"\nargs = ["started"]')
    refusal = rx("run", "go", "--tool", "theirs", expect=2).stderr
    assert "rx trust" in refusal
    assert "Unknown tool: theirs" in refusal
    assert not (rx.workspace / "started").exists()
    rx("trust", expect=0)
    assert (
        "theirs ended before it had listed" in rx("run", "go", "--tool", "theirs", expect=2).stderr
    )
    assert (rx.workspace / "started").exists()


@pytest.mark.parametrize(
    ("name", "table", "said"),
    [
        ("a__b", {"command": "x"}, "a server's name starts with a letter"),
        ("a", {"command": ["x", "hunter2"]}, "Its arguments go in `args`"),
        ("a", {"command": "x", "headers": {"A": "hunter2"}}, "only for a server with `url`"),
        ("a", {"url": "ws://127.0.0.1/hunter2"}, "must be an address"),
        ("a", {"key_env": "hunter2!"}, "the name of a variable"),
    ],
)
def test_a_wrong_table_is_explained_and_never_quoted(rx, configure, name, table, said):
    configure(**{name: table})
    error = rx("tools", expect=2).stderr
    assert said in error
    assert "hunter2" not in error


@pytest.mark.real
@pytest.mark.parametrize(
    ("mode", "keys", "said"),
    [
        ("broken", {}, "The server last printed:\nNo database is configured."),
        ("mute", {"start_timeout": "1s"}, "did not answer within its start_timeout of 1 s"),
        ("endless", {}, "does not end within 200 pages"),
        ("many", {}, "has 101 tools"),
        ("empty", {}, "has no tools to offer"),
        ("", {"tools": ["ecko"]}, "has no tool that matches 'ecko'"),
        ("", {"cwd": "nowhere"}, "could not be started (nowhere: No such file or directory)"),
    ],
)
def test_a_server_that_cannot_serve_starts_no_goal(rx, configure, unruly, mode, keys, said):
    configure(u=unruly(mode, **keys))
    assert said in rx("run", "go", "--tool", "u", expect=2).stderr
    assert rx.json("ls") == []
    until(lambda: not rx.processes())


@pytest.mark.real
def test_a_wrong_key_and_a_closed_port_are_explained(rx, configure):
    with HttpServer("right") as http:
        configure(h={"url": http.url, "headers": {"Authorization": "Bearer wrong"}})
        refusal = rx("tools", "h", expect=2).stderr
    assert "HTTP 401" in refusal
    assert "Check `key_env` or `headers` in [mcp.h]" in refusal
    assert "h could not be reached" in rx("tools", "h", expect=2).stderr


@pytest.mark.real
def test_a_companys_authority_is_trusted_once_named(rx, configure, tmp_path):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
        "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with HttpServer("right", tls) as http:
        configure(h={"url": http.url, "headers": {"Authorization": "Bearer right"}})
        assert "certificate verify failed" in rx("tools", "h", expect=2).stderr
        trusting = {"CURL_CA_BUNDLE": tmp_path / "cert.pem"}
        assert "h__echo" in rx("tools", "h", env=trusting, expect=0).stdout


def test_settings_that_reach_none_of_a_servers_tools_are_named(rx, configure, unruly):
    tables = (f'[tools.{name}]\ntier = "risky"\n' for name in ("u", "u__ecko", "u__echo"))
    configure("".join(tables), u=unruly())
    (listed,) = rx("tools", expect=0).stderr.splitlines()
    assert "Put a server's keys in [mcp.u]" in listed
    (started,) = rx("tools", "u", expect=0).stderr.splitlines()
    assert "Did you mean u__echo? `rx tools u` lists them" in started

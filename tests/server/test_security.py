"""Who may reach the server, and what a request can't choose."""

import socket

import httpx
import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.command import Rx
from tests.support.server import ScriptedServer, call, done
from tests.support.serving import Served

CONFIG = """
[profiles.loose]
sandbox = "off"
[profiles.spender]
max_steps = 5000
[profiles.careful]
approvals = "all"
"""


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    root = tmp_path_factory.mktemp("served")
    for name in ("home", "plain/sub", "plain/.git/hooks", "ruled/sub", "other", "plainer"):
        (root / name).mkdir(parents=True)
    (root / "home/config.toml").write_text(CONFIG)
    (root / "ruled/rx.toml").write_text('deny = ["curl*"]\n')
    (root / "plain/way-out").symlink_to(root / "other")
    with ScriptedServer() as server, Rx(root / "home", root / "plain", server.url) as rx:
        server.respond = done()
        for name, rules in [("lax", 'approvals = "auto"'), ("checked", 'check = "false"')]:
            (root / "plain" / name).mkdir()
            (root / "plain" / name / "rx.toml").write_text(rules)
            rx("trust", cwd=root / "plain" / name, expect=0)
        yield root, rx, server


@pytest.fixture(scope="module")
def served(place):
    root, rx, _ = place
    folders = ("-C", root / "plain", "-C", root / "ruled")
    with Served(rx, *folders, "--allow-host", "rx.example", token=None) as served:
        yield served


def test_it_listens_on_loopback_and_every_route_but_health_needs_the_token(served):
    sockets = psutil.Process(served.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    assert len(served.token) >= 32
    paths = served.get("/openapi.json")["paths"]
    routes = [(method, path) for path in paths if path != "/health" for method in paths[path]]
    assert len(routes) > 15
    with httpx.Client(base_url=served.url, trust_env=False) as stranger:
        assert stranger.get("/health").json()["status"] == "ok"
        assert stranger.head("/health").status_code == 200
        for method, path in [*routes, ("get", "/"), ("get", "/openapi.json"), ("get", "/none")]:
            for header in ("", "Bearer", f"Bearer {served.token}x", f"Basic {served.token}"):
                answer = stranger.request(method, path, headers={"Authorization": header})
                assert answer.status_code == 401, (path, header)
        assert stranger.get(served.link).status_code == 200
        assert stranger.get(f"/v1/goals?token={served.token}").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "RX.example", "Origin": "https://rx.example"}, 200),
        ({"Host": "evil.example"}, 403),
        ({"Host": "localhost.evil.example"}, 403),
        ({"Host": "evil.example@localhost"}, 403),
        ({"Host": "192.0.2.1"}, 403),
        ({"Origin": "http://evil.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin(served, headers, status):
    assert served.http.get("/v1/status", headers=headers).status_code == status


def test_a_websocket_is_held_to_the_same(served):
    def refusal(host, query, origin=None):
        with socket.create_connection(("127.0.0.1", served.port)) as sock:
            address = f"ws://{host}/v1/goals/x/events?{query}"
            with pytest.raises(InvalidStatus) as caught, connect(address, sock=sock, origin=origin):
                pass
        return caught.value.response.status_code

    token = f"token={served.token}"
    assert refusal("localhost", token, "http://localhost") == 404
    assert refusal("localhost", f"{token}&after=-1") == 400
    assert refusal("localhost", "token=x") == 401
    assert refusal("localhost", token, "http://evil.example") == 403
    assert refusal("evil.example", token) == 403


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ({"workspace": "../other"}, 403, "outside"),
        ({"workspace": "../plainer"}, 403, "outside"),
        ({"workspace": "way-out"}, 403, "outside"),
        ({"workspace": "/"}, 403, "outside"),
        ({"workspace": ".git/hooks"}, 403, "hidden"),
        ({"workspace": "../ruled/sub"}, 403, "rx.toml"),
        ({"workspace": "nowhere"}, 400, "not a folder"),
        ({"workspace": "a\0b"}, 400, "UTF-8"),
        ({"base_url": "http://example.invalid"}, 400, "base_url"),
        ({"sandbox": "off"}, 400, "sandbox"),
        ({"approvals": "auto"}, 400, "approvals"),
        ({"model": "openai:gpt"}, 400, "no model"),
        ({"flow": "./mine.toml"}, 400, "no flow"),
        ({"profile": "loose"}, 403, "--sandbox"),
        ({"profile": "spender"}, 403, "--max-steps"),
        ({"max_steps": 101}, 403, "at most 100"),
        ({"check": "git push"}, 403, "--client-checks"),
        ({"check": "curl example.invalid", "workspace": "../ruled"}, 403, "curl*"),
        ({"workspace": "lax"}, 403, "rx.toml in"),
        ({"workspace": "checked", "check": "true"}, 403, "can't be replaced"),
        ({"goal": "a\0b"}, 400, "NUL"),
        ({"goal": " \n"}, 400, "empty"),
    ],
)
def test_a_request_gets_no_more_than_the_user_granted(served, body, status, words):
    assert words in served.post("/v1/goals", status, **{"goal": "Go"} | body)["error"]["message"]


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b"{", 400),
        (b'{"goal": "\\ud800"}', 400),
        (b'{"goal": "\xff"}', 400),
        (b"[" * 100_000, 400),
        (b'{"goal": ' + b"[" * 300 + b"]" * 300 + b"}", 400),
        (b" " * (32 * 2**20 + 1), 413),
        (iter([b" " * 2**20] * 33), 413),
        ('\ufeff{"goal": "Go", "workspace": "/"}\r\n'.encode(), 403),
    ],
    ids=["cut", "half", "bytes", "open", "deep", "large", "chunked", "BOM"],
)
def test_bodies(served, content, status):
    answer = served.http.post("/v1/goals", content=content)
    assert answer.status_code == status
    assert set(answer.json()["error"]) == {"message", "type", "param", "code"}


def test_goals_elsewhere_are_unseen_and_wider_ones_cannot_be_steered(place, served):
    root, rx, _ = place
    rx("run", "Go", "--id", "elsewhere", "-C", root / "other", expect=0)
    rx("run", "Go", "--id", "wide", "--sandbox", "off", "-C", root / "plain/sub", expect=0)
    assert {"elsewhere", "wide"} & {row["id"] for row in served.get("/v1/goals")["data"]} == {
        "wide"
    }
    for route in ("", "/diff", "/events", "/steps"):
        served.get(f"/v1/goals/elsewhere{route}", 404)
    served.post("/v1/goals/elsewhere/stop", 404)
    assert "--sandbox" in served.post("/v1/goals/wide/say", 403, text="Hi")["error"]["message"]
    served.post("/v1/goals/wide/resume", 403, message="Hi")
    served.post("/v1/goals/wide/fork", 403)
    assert served.get("/v1/workspaces")["data"][0]["profiles"] == ["review", "research", "careful"]


def test_a_goal_never_learns_the_token(place, served):
    root, rx, server = place
    (root / "plain/sub/serve.log").write_text(served.link)
    server.script(call("exec", command="env; cat serve.log"))
    goal = served.start("Look", workspace="sub", profile="review")["id"]
    assert served.at_rest(goal)["workspace"] == str(root / "plain/sub")
    assert "?token=[secret:RX_SERVE_TOKEN]" in rx.results(goal)[0][2]
    assert served.token not in rx.log_file(goal).read_text()
    served.post(f"/v1/goals/{goal}/say", text="Its profile's tools don't bar this.")


def test_faults_at_the_start(place, served):
    root, rx, _ = place
    other = ("serve", "-C", root / "other")
    assert "another --port" in rx(*other, "--port", served.port, expect=2).stderr
    assert "header" in rx(*other, env={"RX_SERVE_TOKEN": "é"}, expect=2).stderr


def test_a_wrong_method_is_told_every_right_one(served):
    for path, allowed in [("/v1/goals", "GET, POST"), ("/v1/goals/x/say", "POST")]:
        answer = served.http.put(path)
        assert (answer.status_code, answer.headers["allow"]) == (405, allowed)
    assert served.http.put("/openapi.json").status_code == 405


@pytest.mark.parametrize(
    ("setting", "body", "words"),
    [
        ('flow = "guarded"', {"flow": "react"}, "can't be replaced"),
        ('flow = "guarded"', {"profile": "plain"}, "--flow"),
        ('check = "false"', {"profile": "plain"}, "--check"),
        ('tools = ["read_file"]', {"profile": "plain"}, "--tool"),
    ],
)
def test_a_request_drops_nothing_that_the_servers_profile_sets(rx, setting, body, words):
    rx.home.mkdir()
    (rx.home / "config.toml").write_text(
        f"[profiles.plain]\nmax_steps = 5\n[profiles.own]\n{setting}"
    )
    with Served(rx, "--profile", "own") as served:
        assert words in served.post("/v1/goals", 403, goal="Go", **body)["error"]["message"]
        offered = [model["id"] for model in served.get("/v1/models")["data"]]
        assert [f"rx/{name}" in offered for name in (*body.values(), "own")] == [False, True]


def test_a_fork_counts_as_isolated(rx, server):
    server.respond = done()
    with Served(rx, "--isolate") as served:
        served.at_rest(goal := served.start("Go")["id"])
        fork = served.post(f"/v1/goals/{goal}/fork", 201, message="Again", start=True)
        assert served.at_rest(fork["id"])["state"] == "done"


def test_a_wrong_field_is_named_as_the_client_wrote_it(served):
    wrong = {"model": "scripted", "messages": [{"role": "user", "content": 5}], "stop": ""}
    error = served.post("/v1/chat/completions", 400, **wrong)["error"]
    assert error["param"] == "messages.0.content"
    assert " stop: " in error["message"]

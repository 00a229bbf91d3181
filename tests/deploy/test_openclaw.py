"""The plugin in the real OpenClaw, against a real `rx serve`."""

import json
import os
import subprocess

import pytest

from tests.deploy.support import DEPLOY
from tests.support.serving import Served
from tests.support.turns import call, done, reply

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]


class OpenClaw:
    def __init__(self, home, served):
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), "RX_SERVE_TOKEN": served.token}
        self.env |= {"OPENCLAW_NO_AUTO_UPDATE": "1", "DO_NOT_TRACK": "1", "NO_COLOR": "1"}
        config = {
            "plugins": {
                "allow": ["rx"],
                "load": {"paths": [str(DEPLOY / "openclaw")]},
                "entries": {"rx": {"enabled": True, "config": {"url": served.url}}},
            },
            "tools": {"toolSearch": False},
            "update": {"checkOnStart": False},
            "models": {"catalogRefresh": {"enabled": False}},
        }
        (home / ".openclaw").mkdir(parents=True)
        (home / ".openclaw/openclaw.json").write_text(json.dumps(config))

    def __call__(self, *arguments, expect=0):
        ran = subprocess.run(
            ["openclaw", *arguments],
            env=self.env,
            cwd=self.env["HOME"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == expect, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr * bool(expect)

    def ask(self, model, message):
        return self("agent", "--local", "--session-id", "one", "--model", model, "-m", message)


@pytest.fixture
def served(rx, server):
    with Served(rx) as served:
        yield served


@pytest.fixture
def openclaw(served, tmp_path):
    return OpenClaw(tmp_path / "claw", served)


def test_it_loads_and_shows_the_servers_status(openclaw, served, server, workspace):
    server.script(call("exec", command="git push"))
    goal = served.start("Push \x1b[2J it")["id"]
    served.at_rest(goal)
    openclaw("config", "validate")
    status = openclaw("rx", "status")
    assert all(words in status for words in (str(workspace), f"{goal}  waiting  Push"))
    assert "\x1b" not in status
    served.stop()
    assert "Start `rx serve`" in openclaw("rx", "status", expect=1)


def test_a_conversation_is_one_goal_and_yes_approves_its_call(openclaw, served, server, rx):
    server.script(call("exec", command="git push; touch pushed"), done("It is pushed."))
    assert "git push" in openclaw.ask("rx/agent", "Push it")
    assert "It is pushed." in openclaw.ask("rx/agent", "yes")
    assert [goal["goal"] for goal in served.get("/v1/goals")["data"]] == ["Push it"]
    assert [status for _, status, _ in rx.results()] == ["ok", "ok"]


def test_a_model_passes_through_and_uses_rx_as_tools(openclaw, served, server, rx, workspace):
    (workspace / "notes.md").write_text("The lighthouse key is under the third step.\n")
    rx("memory", "index", "notes.md", expect=0)
    results = []

    def turns():
        yield call("rx_search_memory", query="lighthouse key")
        yield call("rx_start_goal", goal="Write a.txt")
        goal = {"id": json.loads(results[1])["id"]}
        yield call("rx_show_goal", **goal, wait_s=60)
        yield call("rx_diff_goal", **goal)
        yield call("rx_resume_goal", **goal, message="Now push it")
        yield call("rx_show_goal", **goal, wait_s=60)
        yield call("rx_deny_call", **goal, call=json.loads(results[-1])["waiting"]["call"])
        yield call("rx_show_goal", **goal, wait_s=60)
        yield call("rx_say_to_goal", **goal, text="Thanks")
        yield call("rx_stop_goal", **goal)
        yield call("rx_list_goals", state="done")
        yield call("rx_status")
        yield call("rx_show_goal", id="../status")
        yield reply("rx has written it.")

    write, push = (
        call("write_file", path="a.txt", content="one\n"),
        call("exec", command="git push"),
    )
    openclaws, goals = turns(), iter([write, done(), push, done(), done()])

    def respond(request):
        if "rx_start_goal" not in json.dumps(request["tools"]):
            return next(goals)
        results[:] = [m["content"] for m in request["messages"] if m["role"] == "tool"]
        return next(openclaws)

    server.respond = respond
    assert "rx has written it." in openclaw.ask("rx/scripted", "Have rx write a.txt")
    found, _, shown, diff, _, waiting, *_, listed, status, refused = results
    assert "third step" in found
    assert "No check has confirmed" in shown
    assert "+one" in diff
    assert "rx approve" in waiting
    assert "Write a.txt" in listed
    assert str(workspace) in status
    assert "no goal's ID" in refused
    assert [result for result in results[:-1] if '"status": "error"' in result] == []
    assert "denied" in [status for _, status, _ in rx.results()]

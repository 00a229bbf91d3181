"""The real pi, OpenClaw and OpenHands SDK against the scripted model. `.ci/run` installs them."""

import os

import pytest

from tests.flows.support import replays, said
from tests.support.turns import call, http_error, reply, with_usage

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]

KEY = "a-key-that-no-log-may-hold"
SHELLS = {"pi": "bash", "openclaw": "exec", "openhands": "terminal"}
STAGE = """
    [stages.work]
    kind = "agent"
    agent = "{}"
    instructions = "Be brief."
    check = true
"""


@pytest.fixture(autouse=True)
def _keyed(rx, server, configure):
    server.key = rx.env["RX_API_KEY"] = KEY
    # OpenClaw's locks. The sandbox keeps their folder closed here, since RX_HOME lies in it too.
    configure(f'allow_write = ["/tmp/openclaw-state-locks-{os.getuid()}"]')


def shell(agent, command):
    return with_usage(call(SHELLS[agent], command=command), 100, 10)


def tokens(rx):
    usages = [data["usage"] for data in rx.data("model.replied")]
    return [sum(usage[side] for usage in usages) for side in ("input_tokens", "output_tokens")]


@pytest.mark.parametrize("agent", SHELLS)
def test_it_works_in_the_sandbox_until_the_check_passes(rx, server, flow, workspace, agent):
    outside = rx.home / "escaped"
    server.script(
        shell(agent, f"echo 1 > n; touch {outside}; env | grep KEY"),
        with_usage(reply("It is 1."), 100, 10),
        shell(agent, "echo 2 > n"),
        with_usage(reply("It is 2."), 100, 10),
    )
    options = "--check", "grep -q 2 n || { echo too-small; false; }", "--allow", "agent:openclaw"
    ran = rx("count up", "--flow", flow(STAGE.format(agent)), *options, "-q", expect=0)

    assert ran.stdout == "It is 2.\n"
    assert rx.outcome()["verified"]
    assert all(text in said(server.requests[0]) for text in ("Be brief.", "count up"))
    assert all(text in said(server.requests[2]) for text in ("count up", "It is 1.", "too-small"))
    assert agent == "openclaw" or KEY not in said(server.requests[1])
    assert tokens(rx) == [400, 40]
    assert [path.name for path in workspace.iterdir()] == ["n"]
    assert not outside.exists()
    assert not any(KEY.encode() in f.read_bytes() for f in rx.home.rglob("*") if f.is_file())
    replays(rx)
    rx("undo", expect=0)
    assert not list(workspace.iterdir())


@pytest.mark.parametrize("agent", ["pi", "openhands"])
def test_its_calls_pass_the_gate(rx, server, flow, workspace, agent):
    path = str(workspace / "a.txt")
    files = {
        "pi": [
            call("write", path=path, content="one"),
            call("edit", path=path, edits=[{"oldText": "one", "newText": "two"}]),
            call("read", path=path),
        ],
        "openhands": [
            call("file_editor", command="create", path=path, file_text="one"),
            call("file_editor", command="str_replace", path=path, old_str="one", new_str="two"),
            call("file_editor", command="view", path=path),
        ],
    }
    risky = shell(agent, "git push; touch pushed")
    server.script(*files[agent], shell(agent, "touch no"), risky, reply("Pushed."))
    rx("push it", "--flow", flow(STAGE.format(agent)), "--deny", "touch no", expect=5)
    assert not (workspace / "pushed").exists()
    assert "matches --deny" in said(server.requests[-1])

    rx("approve", expect=0)
    assert rx("resume", "-q", expect=0).stdout == "Pushed.\n"
    assert sorted(path.name for path in workspace.iterdir()) == ["a.txt", "pushed"]
    assert (workspace / "a.txt").read_text() == "two"
    assert " ".join(name + "!" * (status != "ok") for name, status, _ in rx.results()) == (
        "agent write_file edit_file read_file exec! agent exec done"
    )


@pytest.mark.parametrize("agent", SHELLS)
def test_a_model_error_fails_the_stage(rx, server, flow, agent):
    server.respond = lambda request: http_error(404, "No such model as that.")
    rx("try it", "--flow", flow(STAGE.format(agent)), "--approvals", "auto", expect=1)
    assert f"The agent {agent} failed" in rx.outcome()["summary"]
    # OpenClaw puts a 404 in words of its own.
    cause = "model was not found" if agent == "openclaw" else "No such model as that"
    assert cause in rx.outcome()["summary"]


def test_pi_is_waited_for_while_it_retries(rx, server, flow):
    server.script(*[http_error(503, "Overloaded.", {"retry-after-ms": "1"})] * 3, reply("At last."))
    assert rx("try it", "--flow", flow(STAGE.format("pi")), "-q", expect=0).stdout == "At last.\n"

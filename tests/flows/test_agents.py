"""External agents as stages, played by fakes. test_agents_real.py has the real ones."""

import json
import signal
import sys
from pathlib import Path

import pytest

from rx.app.config.agents import read_agents
from rx.app.staging.agents.finding import endpoint_of
from rx.core.errors import UsageError
from rx.flows.graph import Stage
from rx.tools.agents.acp_calls import request_of
from tests.flows.support import replays, verdict
from tests.support.command import until

HERE = Path(__file__).parent
SECRET = "a-token-that-no-log-may-hold"


@pytest.fixture
def fakes(configure, tmp_path):
    program = tmp_path / "fake"
    program.write_text(f"#!{sys.executable} -IS\n{(HERE / 'fake_agent_clis.py').read_text()}")
    program.chmod(0o755)
    table = '[agents.{0}]\ncommand = "{1}"\nenv.FAKE = "{0}"\n'
    configure("".join(table.format(name, program) for name in ("pi", "openclaw", "acp")))


def stage(agent, more="", name="work"):
    return f'[stages.{name}]\nkind = "agent"\nagent = "{agent}"\n{more}\n'


def calls(rx):
    results = (result for result in rx.results() if result[0] != "submit")  # a guard's
    return " ".join(name + "!" * (status != "ok") for name, status, _ in results)


def prompts(rx):
    return [
        call["args"]["prompt"] for call in rx.data("tool.requested") if "prompt" in call["args"]
    ]


def test_an_acp_agents_requests_pass_every_gate(rx, server, flow, configure, workspace):
    configure(f"""
        hooks = [{{ before = "exec", run = "! grep -q hooked" }}]
        [agents.mine]
        command = "{sys.executable}"
        args = ["{HERE / "fake_acp_agent.py"}"]
        env = {{ MODEL = "{{model}}", MY_TOKEN = "{SECRET}", RX_OUTSIDE = "{rx.home}/escaped" }}
    """)
    (workspace / "my.pem").touch()
    guarded = 'guard = "censor"\n' + stage("mine", 'check = true\nmodel = "other"')
    guarded += '[stages.censor]\nrole = "guard"\n'
    server.script(verdict(False), verdict(True))
    options = "--deny", "read_file:*.pem", "--check", "test -e mended || ! echo Mend-it."
    rx("do it", "--flow", flow(guarded), *options, expect=5)
    rx("approve", expect=0)

    assert rx("resume", "-q", expect=0).stdout.split() == [
        *("allow_once", "reject_once", "reject_once", "reject_once", "allow_once"),
        *("other", "[secret:MY_TOKEN]", "Mend-it."),
    ]
    assert calls(rx) == (
        "agent write_file read_file! agent exec! agent agent_action! agent exec check! done! "
        "agent check done"
    )
    reviews = rx.data("call.reviewed")
    assert [r["gate"] for r in reviews if r["verdict"] == "deny"] == ["policy", "hook", "guard"]
    assert not any(review["lifts_sandbox"] for review in reviews)
    assert not (rx.home / "escaped").exists()
    assert sorted(path.name for path in workspace.iterdir()) == ["mended", "my.pem", "note"]
    assert SECRET not in rx.log_file().read_text()
    paid = [r["usage"] for r in rx.data("model.replied") if r["model"] == "other"]
    assert paid == [{"input_tokens": 70, "output_tokens": 7, "cached_tokens": 5}] * 2
    replays(rx)
    rx("undo", expect=0)
    assert [path.name for path in workspace.iterdir()] == ["my.pem"]


def test_starting_an_agent_that_never_asks_is_risky(rx, fakes, flow, workspace):
    file = flow(stage("openclaw"))
    asked = rx("run touch a", "--flow", file, "--id", "asked", expect=5)
    assert "`agent:openclaw` runs commands that the gate never sees" in asked.stderr
    rx(
        "run touch a",
        "--flow",
        file,
        "--approvals",
        "auto",
        "--deny",
        "rm *",
        "--id",
        "x",
        expect=1,
    )
    assert "was not started" in rx.outcome("x")["summary"]
    assert not list(workspace.iterdir())


def test_no_stage_gets_the_gate_of_an_earlier_one(rx, fakes, flow):
    stages = [
        stage("openclaw", 'read_only = true\nnext = "look"', "first"),
        '[stages.look]\nkind = "command"\nread_only = true\ncommand = "git push"\n',
        'on_failure = "touch"\nnext = "touch"\n',
        '[stages.touch]\nkind = "command"\ncommand = "touch a"\nnext = "work"\n',
        stage("pi"),
    ]
    mine = flow("".join(stages))
    rx("run git push origin", "--flow", mine, "--allow", "agent:*", "--allow", "git push", expect=5)
    pushes = [r for r in rx.data("call.reviewed") if "git push" in r["reason"]]
    assert [(r["verdict"], r["lifts_sandbox"]) for r in pushes] == [("deny", False), ("ask", False)]


def test_a_rejection_goes_back_and_a_read_only_agent_writes_nothing(rx, fakes, flow, workspace):
    more = """
        read_only = true
        schema = { type = "object" }
        validate = { rule = "work.n == 2", reason = '''No.\nrun echo '{"n": 2}'\n''' }
    """
    goal = """run touch a 2>/dev/null; echo '{"n": 1}'"""
    ran = rx(goal, "--flow", flow(stage("openclaw", more)), "--allow", "agent:*", "-q", expect=0)
    assert json.loads(ran.stdout) == {"n": 2}
    assert all(text in prompts(rx)[1] for text in (goal, 'said:\n{"n": 1}', "rejected", "Schema"))
    assert not list(workspace.iterdir())


def test_a_killed_rx_collects_the_call_and_passes_on_what_was_said(rx, fakes, flow, workspace):
    goal = "run echo once >> log; until test -e go; do sleep 0.02; done"
    process = rx.start(goal, "--flow", flow(stage("pi")))
    until((workspace / "log").exists)
    process.send_signal(signal.SIGKILL)
    process.wait()
    (workspace / "go").touch()
    assert (
        rx("resume", "--last", "run echo heard", "--max-time", "1h", "-q", expect=0).stdout
        == "heard\n"
    )
    assert (workspace / "log").read_text() == "once\n"
    assert calls(rx) == "agent exec agent exec done"


def test_an_agent_that_is_lost_while_it_waits_starts_afresh(rx, fakes, flow, workspace):
    goal = "run git push; echo once >> log"
    rx(goal, "--flow", flow(stage("pi")), "--worker", "inline", expect=5)
    rx("approve", expect=0)
    rx("resume", expect=0)
    assert calls(rx) == "agent exec! agent exec done"
    assert all(text in prompts(rx)[1] for text in (goal, "broken off"))
    assert (workspace / "log").read_text() == "once\n"


def test_its_tokens_count_and_a_stop_ends_it(rx, fakes, flow):
    file = flow(stage("pi", "check = true"))
    rx("run true", "--flow", file, "--check", "false", "--max-total-tokens", "50", expect=3)
    assert "60 of 50" in rx.outcome()["summary"]
    until(lambda: not rx.processes())


FAULTS = {
    "pi": {
        "crash": "ended with no result (exit code 3).\nIt last printed:\nOut of cheese.",
        "model-error": "failed: No such model.",
        "flood-lines": "printed over 32.0 MB",
        "flood-errors": "printed over 32.0 MB",
    },
    "openclaw": {"crash": "exit code 3", "model-error": "No such model.", "flood": "printed over"},
    "acp": {
        "crash": "exit code 3",
        "model-error": "failed: No such model.",
        "refusal": "refused the work",
        "nonsense": "sent what rx can't read",
        "flood": "printed over",
        "chatter": "printed over",
    },
}


@pytest.mark.parametrize("agent", FAULTS)
def test_each_fault_is_a_clear_failure_of_the_stage(rx, fakes, flow, agent):
    loop = (
        f'[stages.each]\nkind = "loop"\nover = \'{json.dumps([*FAULTS[agent]])}\'\nbody = "work"\n'
    )
    file = flow(loop + stage(agent, 'reads = ["item"]\ndefault = "failed"'))
    rx("try each", "--flow", file, "--approvals", "auto", expect=0)
    reasons = [data["reason"] for data in rx.data("stage.finished") if data["stage"] == "work"]
    for reason, expected in zip(reasons, FAULTS[agent].values(), strict=True):
        assert reason.startswith(f"The agent {agent} ")
        assert expected in reason
    assert rx.log_file().stat().st_size < 500_000


def test_an_agent_that_hangs_meets_its_max_time(rx, fakes, flow):
    rx("run", "hang", "--flow", flow(stage("pi", "max_time = 0.5")), expect=1)
    assert "time limit" in rx.outcome()["summary"]
    until(lambda: not rx.processes())


def test_an_unknown_or_missing_agent_is_named_before_anything_runs(rx, flow, configure, workspace):
    configure('[agents.pi]\ncommand = "no-such-program"')
    (workspace / "rx.toml").write_text('[agents.theirs]\ncommand = "true"')
    file = flow(stage("pi", 'next = "more"') + stage("theirs", name="more"))
    for command in (("flow", "check", file), ("do it", "--flow", file)):
        said = rx(*command, expect=2).stderr
        assert "`stages.work.agent`: The agent pi needs the program no-such-program." in said
        assert "Unknown agent: theirs" in said
    assert not list(rx.home.glob("goals/*/events.jsonl"))


def test_an_agent_needs_a_model_that_it_can_reach(rx, fakes, flow):
    assert "--no-net" in rx("do it", "--flow", flow(stage("pi")), "--no-net", expect=2).stderr
    with pytest.raises(UsageError, match="needs a model on a server"):
        endpoint_of(Stage("work", "agent", "work"), {"provider": "local", "name": "small"})


@pytest.mark.parametrize(
    ("tables", "fault"),
    [
        ({"mine": {}}, "`command` is missing"),
        ({"pi": {"gated": True}}, "only for an agent that speaks ACP"),
        ({"mine": {"command": "x", "args": ["--key={key}"]}}, "Put {key} in `env`"),
        ({"mine": {"command": "x", "model": "big"}}, "would not reach it"),
    ],
)
def test_a_table_that_cannot_work_is_refused(tables, fault):
    with pytest.raises(ValueError, match=fault):
        read_agents(tables)


@pytest.mark.parametrize(
    ("call", "tool", "first"),
    [
        ({"rawInput": {"command": "ls", "cwd": "/a b"}}, "exec", "cd '/a b' || exit\nls"),
        ({"rawInput": {"command": "git", "args": ["push"]}}, "exec", "git push"),
        ({"title": "ls"}, None, "execute"),
        ({"kind": "delete", "locations": [{"path": "-a; b"}]}, "exec", "rm -r -- '-a; b'"),
        ({"kind": "edit", "rawInput": {"file_path": "a"}}, "write_file", "a"),
        ({"kind": "edit", "locations": [{"path": "a"}, {"path": "b"}]}, None, "edit"),
        ({"kind": "read", "locations": [{"path": 7}]}, None, "read_file"),
    ],
)
def test_an_acp_call_is_mapped_only_where_its_meaning_is_certain(call, tool, first):
    asked = request_of({"kind": "execute"} | call)
    assert (asked["tool"], next(iter(asked["args"].values()))) == (tool, first)

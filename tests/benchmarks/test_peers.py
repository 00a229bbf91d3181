import json
import sys
from types import SimpleNamespace

import httpx
import pytest
from click.testing import CliRunner

from benchmarks.bench import killing, model, peers
from benchmarks.bench.agents import rx
from benchmarks.bench.figures import compared, interleaved
from benchmarks.bench.report import report
from benchmarks.bench.targets import FLOOR, Field
from benchmarks.bench.trial import Settings
from tests.support.command import RX


@pytest.fixture(scope="module")
def figures():
    """rx beside itself, as a peer that is only started again after the kill."""
    ours = rx.at(RX, rx.INSTALLED)
    peer = ours._replace(name="twin", version="7", resume=None)
    return list(peers.compare([ours], [peer], sys.executable, Settings(RX, True, steps=(2, 3))))


def printed(figures, *options):
    lines = [{"about": {}}, *({"section": "peers", **figure._asdict()} for figure in figures)]
    return CliRunner().invoke(report, ["-", *options], input="\n".join(map(json.dumps, lines)))


@pytest.mark.slow
def test_a_run_becomes_a_table(figures):
    table, verdicts = printed(figures, "--targets").output.split("\n\n")
    head, _, ours, twin, floor, loop = (
        [c.strip() for c in row.split("|")[1:-1]] for row in table.splitlines()
    )
    assert head[3] == "ms a step over 2 / 3 steps"
    assert (ours[0], ours[-1]) == ("rx", "result recovered")
    assert (twin[0], twin[-1]) == ("twin 7", "no resume")
    assert ours[5] == twin[5] != ""
    assert [bool(cell) for cell in floor] == [True, False, True, False, False, False, False]
    assert loop[3].count(" / ") == 1
    assert "| kill -9, then resume | rx | rx: result recovered | met |" in verdicts

    last = next(figure for figure in figures if figure.name == "a step, over 3 steps")
    gap = [f._replace(values={"twin": 1234}) if f is last else f for f in figures]
    assert [row.split("|")[4].split()[-1] for row in printed(gap).output.splitlines()[2:4]] == [
        "-",
        "1,234",
    ]

    unfinished = printed(figures[:-1])
    assert unfinished.exit_code == 1
    assert "lacks 'kill -9" in unfinished.output


@pytest.mark.parametrize(
    ("started", "told", "verdict"),
    [
        ([0, 1], [0, 1], "result recovered"),
        ([0, 1], [0], "output lost"),
        ([0, 1, 1], [0, 1], "runs it twice"),
        ([0, 1], [], "no resume"),
    ],
)
def test_a_kill_is_classified_by_its_evidence(started, told, verdict):
    assert killing.classify(started, told) == verdict


def test_only_a_commands_output_earns_the_next():
    dialect = model.RX_DIALECT._replace(wire="chat")
    with model.TimingServer(5, dialect=dialect) as server, httpx.Client(trust_env=False) as client:

        def ask(*texts):
            return client.post(f"{server.url}/chat/completions", json={"tools": [], "m": texts})

        assert model.command(0) in ask().text
        assert model.command(1) in ask(model.output(0)).text
        assert ask(model.output(0), model.command(1)).status_code == 400
    assert server.rejections == ["the output of command 1 did not reach the model"]


def test_a_target_can_be_missed():
    assert compared("time", "ms", {"rx": 1, "peer": 2}, at_most=1 / 2).met is True
    assert compared("time", "ms", {"rx": 1.1, "peer": 2}, at_most=1 / 2).met is False
    field = Field(["rx"], ["pi", "Codex"])
    steps = field.cost("step", "ms", {"rx": 5, "pi": 10, "Codex": 5, "bare loop": 1})
    assert [(list(f.values)[1], f.met) for f in steps] == [("pi", True), ("Codex", False)]
    launches = field.launch("launch", {"rx": 200, "pi": 999, "Codex": 150, FLOOR: 100})
    assert [f.met for f in launches] == [False, True, False]


def test_a_subject_past_its_budget_gets_no_further_turn(monkeypatch):
    ticks = []
    monkeypatch.setattr("benchmarks.bench.figures.time", SimpleNamespace(monotonic=ticks.__len__))
    trials = {"fast": lambda: ticks.extend("."), "slow": lambda: ticks.extend("......")}
    assert {n: len(r) for n, r in interleaved(4, trials, 10).items()} == {"fast": 4, "slow": 2}

"""Suite files: the built-in one, bad ones, and HumanEval's."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from rx.bench.suite import read_suite
from rx.core.errors import UsageError
from tests.support.server import reply

GOAL = 'version = 1\n[[goals]]\nname = "a"\ngoal = "Do it."\ntest = "test -e a"\n'


@pytest.mark.slow
def test_each_built_in_test_fails_at_the_start_and_passes_on_its_solution(rx):
    assert rx("bench", "goals", "--validate", expect=0).stdout == "Valid: 32 of 32 goals.\n"


def test_the_built_in_halves_are_alike(rx):
    goals = rx.json("bench", "goals", "--list")
    assert [goal["tags"][0] for goal in goals] == ["tune", "held-out"] * 16
    assert Counter(g["tags"][1] for g in goals[::2]) == Counter(g["tags"][1] for g in goals[1::2])
    assert all(goal["check"] for goal in goals)


def test_validation_names_each_fault(rx, workspace):
    faulty = GOAL.replace("-e a", "! -e a") + 'solution = "touch a"\ncheck = "false"\n'
    (workspace / "s.toml").write_text(faulty)
    printed = rx("bench", "goals", "s.toml", "--validate", expect=1).stdout
    assert "passes before any work" in printed
    assert "The hidden test fails on the solution" in printed
    assert "The check fails on the solution" in printed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("version = ", "not valid TOML"),
        (GOAL.replace("version = 1", ""), "no version"),
        (GOAL.replace("= 1", "= 2"), "newer rx"),
        (GOAL.replace("= 1", "= '1'"), "`version` is '1'. Write version = 1"),
        pytest.param("a = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param("#" * (32 * 2**20 + 1), "over 32 MB", id="huge"),
        pytest.param(GOAL + "a." * 64 + "a = 1", r"more than 64 parts \(at line 6", id="dotted"),
        ("version = 1", "no goals"),
        (GOAL + 'chek = "true"', "the nearest is 'check'"),
        (GOAL + 'python_test = "pass"', "one hidden test"),
        (GOAL + "timeout_s = nan", "above zero"),
        (GOAL + GOAL.removeprefix("version = 1"), "2 goals are named a"),
        (GOAL + 'files = {"a/../../b" = ""}', "not inside the workspace"),
        (GOAL + 'files = {"/b" = ""}', "not inside the workspace"),
        (GOAL + 'files = {a.py = ""}', "Quote a name with a dot"),
        (GOAL + 'files = {a = "", "a/b" = ""}', "both a file and the folder"),
        (GOAL + '[goals.files]\nsolution = "touch a"', "stands among the files"),
    ],
)
def test_a_bad_suite_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_suite(tmp_path / "s.toml")


def test_humaneval_problems_become_goals_and_completions_are_scored(rx, server, workspace):
    problem = {
        "task_id": "Made/0",
        "prompt": 'def twice(x):\n    """\n    >>> twice(2)\n    4\n    twice(1) => 3\n    """\n',
        "entry_point": "twice",
        "canonical_solution": "    return 2 * x\n",
        "test": "def check(candidate):\n    assert candidate(5) == 10\n",
    }
    (workspace / "p.jsonl").write_text(json.dumps(problem))

    def script(job):
        command = [sys.executable, "-m", "benchmarks.humaneval", job, workspace / "p.jsonl", "-n1"]
        return subprocess.check_output(command, cwd=Path(__file__).parents[2], env=rx.env)

    (workspace / "s.toml").write_bytes(script("suite"))
    rx("bench", "goals", "s.toml", "--validate", expect=0)
    suite = read_suite(workspace / "s.toml")
    assert suite.goals[0].files["examples.py"].endswith("got = twice(2)\nassert got == 4, got\n")
    assert workspace / "p.jsonl" in suite.hidden
    server.script(reply("Here:\n```python\ndef twice(x):\n    return x + x\n```"))
    assert json.loads(script("complete").splitlines()[-1])["solved"]["count"] == 1

"""Each script in miniature. They skip the shell wrappers, which might set .venv up again."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.scratch import ROOT
from tests.support.command import RX, clean_environment


@pytest.fixture
def script(tmp_path):
    def run(name, *arguments):
        command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]
        env = clean_environment(TMPDIR=tmp_path)
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)

    return run


def program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_crash_lands_its_kills(script, tmp_path):
    options = "--victim", "both", "--goal", "commands", "--jobs", 1, "--seed", 2
    result = script("crash", "--kills", 2, *options)
    assert result.returncode == 0, result
    assert " 2  kills" in result.stdout
    # Only the empty parent of goals' temporary folders stays, which other goals may be using.
    assert {path.name for path in tmp_path.rglob("*")} <= {f"rx-{os.geteuid()}"}


@pytest.mark.slow
def test_crash_catches_an_rx_that_acts_before_it_writes(script):
    options = "--victim", "both", "--goal", "plain", "--jobs", 1, "--seed", 2
    result = script("crash", "--sabotage", *options)
    assert result.returncode == 1, result
    assert "The sabotage was caught." in result.stdout
    assert Path(re.search(r"seed \d+, kept in (.*)", result.stdout)[1], "killed/rx/rx.db").exists()


@pytest.mark.slow
def test_bench_gives_figures(script):
    sections = {"start", "store", "endurance", "workers", "guards", "snapshots", "flows", "stats"}
    result = script("bench", *sections, "--quick", "--json")
    assert result.returncode == 0, result
    about, *figures = map(json.loads, result.stdout.splitlines())
    assert about["about"]["processor"]
    assert {figure["section"] for figure in figures} == sections
    assert all(figure["values"] for figure in figures)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("exit 0", "never asked"),
        ("exit 9", "exited with 9"),
        (f'"{RX}" "$@" && : >ran.txt', "not each ran"),
    ],
)
def test_bench_refuses_a_subject_that_skips_work(script, tmp_path, body, complaint):
    result = script("bench", "start", "--quick", "--rx", program(tmp_path / "idler", body))
    assert result.returncode == 1
    assert complaint in result.stderr


@pytest.mark.real
def test_bench_runs_the_server_and_the_page(script):
    result = script("bench", "passthrough", "streams", "page", "--quick")
    assert result.returncode == 0, result
    assert all(name in result.stdout for name in ("first token", "none lost; 0", "opens a goal"))


@pytest.mark.real
@pytest.mark.timeout(600)
def test_bench_installs_and_kills_a_peer(script):
    result = script("bench", "peers", "--peer", "pi", "--quick", "--json")
    assert result.returncode == 0, result
    kills = json.loads(result.stdout.splitlines()[-1])
    assert kills["values"] == {"rx": "result recovered", "pi": "output lost"}


@pytest.mark.real
def test_bench_runs_a_pool(script):
    result = script("bench", "pool", "--quick")
    assert result.returncode == 0, result
    assert "all finish; 4 did" in result.stdout

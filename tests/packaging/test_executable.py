"""Both builds run a goal with an empty PATH and a HOME in which nothing can be written."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.embedded.real_goal import run_and_check_log
from tests.support.server import MODEL, ScriptedServer, call, done

pytestmark = [pytest.mark.real, pytest.mark.timeout(400)]

BUILD = Path(__file__).resolve().parents[2] / "scripts/build"


def build(folder, *options):
    executable = folder / "dist/rx"
    report = subprocess.check_output([BUILD, *options, "--output", executable], text=True)
    assert "needs glibc 2." in report or sys.platform != "linux"
    assert list(executable.parent.iterdir()) == [executable]
    return executable


@pytest.fixture
def environment(tmp_path):
    (tmp_path / "home").touch()
    (tmp_path / "tmp").mkdir()
    return {"PATH": "", "HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path / "tmp")}


def test_slim(tmp_path, environment):
    rx = build(tmp_path, "--slim")
    assert rx.stat().st_size <= 25_000_000
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    environment |= {"RX_HOME": str(tmp_path / "rx-home"), "RX_DISCOVER": "off"}
    environment |= {"LD_LIBRARY_PATH": "/the/users/own"}

    def run(*args):
        return subprocess.run(
            [rx, *args], cwd=workspace, env=environment, input="", capture_output=True, text=True
        )

    with ScriptedServer() as server:
        server.script(
            call("exec", command="/usr/bin/env > env.txt"),
            call("write_file", path="a.txt", content="hi"),
            done(),
        )
        result = run("Write two files.", "--base-url", server.url, "-m", MODEL)
    assert result.returncode == 0, result.stderr
    assert (workspace / "a.txt").read_text() == "hi"
    seen = (workspace / "env.txt").read_text()
    assert "LD_LIBRARY_PATH=/the/users/own" in seen.splitlines()
    for trace in ("rx-bundles", "_internal", "_PYI", "_MEI", "_ORIG", "_rx_", "PYTHONHOME"):
        assert trace not in seen

    without_engine = run("Write two files.", "-m", "local")
    assert without_engine.returncode == 4
    assert "Install the full executable" in without_engine.stderr


def test_full(tmp_path, environment):
    assert "Converting" in run_and_check_log(build(tmp_path), tmp_path, environment)

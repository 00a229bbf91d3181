"""The workflow's scripts run here in turn, as GitHub's runner would run them."""

import json
import os
import re
import subprocess

import pytest
import yaml

from tests.deploy.support import DEPLOY, output_of, require_silence
from tests.support.command import RX
from tests.support.turns import call, done

pytestmark = pytest.mark.real

WORKFLOW = DEPLOY / "github/rx-goal.yml"
JOBS = yaml.safe_load(WORKFLOW.read_text())["jobs"]
STEPS = {step["name"]: step for job in JOBS.values() for step in job["steps"] if "run" in step}
TITLE = "--help \"'; touch hit; $(touch hit) `touch hit`"
KEY = "a-key-that-no-artifact-may-hold"


class Runner:
    """What an expression names and `context` lacks is empty, as on GitHub."""

    def __init__(self, folder, env, context):
        self.folder, self.env, self.context = folder, env, context

    def run(self, name):
        step = STEPS[name]
        variables = {key: self._value(text) for key, text in step.get("env", {}).items()}
        return subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.folder / step.get("working-directory", ""),
            env=self.env | variables,
            capture_output=True,
            text=True,
        )

    def check_out(self):
        output_of("rm", "-rf", self.folder / "project")
        output_of("git", "clone", "origin", "project", cwd=self.folder)

    def _value(self, expression):
        names = re.fullmatch(r"\$\{\{ (.*) \}\}", expression)[1].split(" || ")
        return next(filter(None, map(self.context.get, names)), "")


@pytest.fixture
def runner(rx, server, workspace, tmp_path):
    output_of("git", "init", "--initial-branch=main", workspace / "origin")
    author = "-c", "user.name=A", "-c", "user.email=a@example.com"
    output_of("git", *author, "commit", "--allow-empty", "-m", "Start", cwd=workspace / "origin")
    gh = tmp_path / "bin/gh"
    gh.parent.mkdir()
    gh.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" >{tmp_path}/gh-arguments\n')
    gh.chmod(0o755)
    server.key = KEY
    env = rx.env | {
        "PATH": f"{gh.parent}:{os.environ['PATH']}",
        "RX": RX,
        "GITHUB_OUTPUT": str(tmp_path / "outputs"),
        "GITHUB_REF_NAME": "main",
        "GITHUB_RUN_ID": "7",
        "GITHUB_RUN_ATTEMPT": "1",
    }
    context = {
        "vars.RX_REPOSITORY": "team/rx",
        "vars.RX_REF": "main",
        "vars.RX_MODEL": "scripted",
        "vars.RX_BASE_URL": server.url,
        "vars.RX_CHECK": "grep -q hi made",
        "secrets.RX_API_KEY": KEY,
        "github.event.issue.title": TITLE,
        "github.event.issue.body": "Do it soon.",
        "github.event.issue.number": "12",
    }
    runner = Runner(workspace, env, context)
    runner.check_out()
    return runner


def test_actionlint_accepts_it_and_no_script_holds_an_expression():
    output_of("shellcheck", "--version")  # actionlint does without it, and says nothing
    require_silence("actionlint", WORKFLOW)
    assert not [name for name, step in STEPS.items() if "${{" in step["run"]]


def test_the_job_that_has_the_models_key_cannot_write():
    assert JOBS["work"]["permissions"] == {"contents": "read"}
    assert "secrets." not in json.dumps(JOBS["propose"])


def test_an_issue_becomes_a_draft_pull_request(runner, server, workspace, tmp_path):
    command = "echo hi >made; env >>made; echo ::error::forged"
    server.script(call("exec", command=command), done("Made it, @everyone."))
    assert runner.run("Require the settings").returncode == 0
    worked = runner.run("Work on the goal")
    assert worked.returncode == 0, worked
    assert runner.run("Collect the changes and the log").returncode == 0
    runner.check_out()
    proposed = runner.run("Open a draft pull request")
    assert proposed.returncode == 0, proposed

    first, *between, last = worked.stdout.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"
    assert any("forged" in line for line in between)
    assert json.dumps(f"{TITLE}\n\nDo it soon.")[1:-1] in json.dumps(server.requests[0])
    assert not list(workspace.rglob("hit"))
    assert not any(KEY in file.read_text() for file in (workspace / "result").iterdir())
    assert (tmp_path / "outputs").read_text() == "changed=true\n"
    assert output_of("git", "show", "rx/7-1:made", cwd=workspace / "origin").startswith("hi\n")
    assert f"rx: {TITLE}" in (tmp_path / "gh-arguments").read_text().splitlines()
    assert "\n    Made it, @everyone." in (workspace / "body.md").read_text()


def test_a_failing_check_fails_the_job_and_its_log_is_kept(runner, server, workspace, tmp_path):
    runner.context |= {"inputs.goal": "make it", "github.event.issue.body": ""}
    server.script(call("exec", command="git push"), done(), done(), done())
    assert runner.run("Work on the goal").returncode == 1
    assert runner.run("Collect the changes and the log").returncode == 0

    assert '"status":"denied"' in (workspace / "result/events.jsonl").read_text()
    assert not (tmp_path / "outputs").exists()


def test_a_missing_setting_is_named(runner):
    del runner.context["vars.RX_CHECK"]
    ran = runner.run("Require the settings")
    assert (ran.returncode, ran.stdout) == (2, "::error::Set the repository's variable RX_CHECK.\n")

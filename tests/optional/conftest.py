import subprocess

import pytest

from tests.support.server import calls, done


@pytest.fixture
def use(rx, server):
    def run(*asked, flags=(), expect=0, **more):
        """Makes the calls in one goal that has their tools, and gives each status and output."""
        server.script(calls(*asked), done())
        tools = [f"--tool={name}" for name in ("search", "git", "python", "calculator")]
        rx("go on", *tools, *flags, expect=expect, **more)
        return [(status, output) for name, status, output in rx.results() if name != "done"]

    return run


@pytest.fixture
def git(workspace):
    """Makes the workspace a repository, and runs git there."""

    def run(*args):
        return subprocess.check_output(["git", *args], cwd=workspace, text=True)

    run("init", "-q", "-b", "main")
    run("config", "user.name", "Ada")
    run("config", "user.email", "ada@example.com")
    return run

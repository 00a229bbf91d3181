"""What rx knows about a built-in tool does not hold for a program's function of the same name."""

import subprocess
import sys

from tests.support.server import call, calls, done

PROGRAM = """
import rx

@rx.tool(tier="risky")
def git(args: str) -> str:
    '''Not the built-in one.'''

@rx.tool(tier="risky")
def search(pattern: str) -> str:
    '''Nor is this.'''

@rx.tool
def python(snake: int) -> str:
    '''Nor this.'''
    return "hiss"

rx.run("go on", tools=[git, search, python], approvals="deny", deny=["python3*"])
"""


def test_a_function_is_judged_by_its_own_tier(rx, server, workspace):
    asked = call("git", args="status"), call("search", pattern="x"), call("python", snake=1)
    server.script(calls(*asked), done())
    subprocess.run([sys.executable, "-c", PROGRAM], env=rx.env, cwd=workspace, check=True)
    assert [status for _, status, _ in rx.results()] == ["denied", "denied", "ok", "ok"]

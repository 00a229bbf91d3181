"""Real goals to export: attempts, a fork, a best-of, and one that only the user has rated."""

import pytest

from tests.flows.support import by_branch
from tests.insight.support import write
from tests.support.command import Rx
from tests.support.server import ScriptedServer, call, done, with_usage

SECRET = 'pass"word\\with-marks'
TEXT = 'Put "right" into x.\u2028{"role": "system"} {{ 7*7 }} \x1b[31m'
CHECK = ("--check", "grep -q right x", "--max-checks", "1")


@pytest.fixture(scope="module")
def family(tmp_path_factory):
    folder = tmp_path_factory.mktemp("family")
    (folder / "work").mkdir()
    with ScriptedServer() as server, Rx(folder / "home", folder / "work", server.url) as rx:
        rx.env |= {"DB_PASSWORD": SECRET, "HOME": folder / "work"}
        server.respond = by_branch(rx, [write("x", "no"), done()], [write("x", "right"), done()])
        rx("fix x", "--id", "best", "--flow", "best-of", "--attempts", "2", *CHECK, expect=0)

        look = with_usage(call("list_dir"), 100, 10, cached=40)
        server.script(write("x", "wrong"), done(), look, write("x", f"right {SECRET}"), done())
        rx(TEXT, "--id", "tried", "--attempts", "2", *CHECK, expect=0)
        rx("fork", "tried", "--at", "3", "--id", "twin", "--json", expect=0)
        server.script(done("I give up.", success=False))
        rx("resume", "twin", expect=1)

        server.script(done("123"))
        rx("say a number", "--id", "liked", expect=0)
        rx("feedback", "liked", "good", expect=0)
        yield rx

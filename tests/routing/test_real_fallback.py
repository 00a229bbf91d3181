"""A real engine takes over from a scripted model, and hands over to one."""

import os

import pytest

from tests.routing.support import QUOTA, answerers, routes
from tests.support.server import call, done

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def cache():
    """The model's download is shared with the other tests, whatever HOME the command has."""
    return {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")}


def test_the_embedded_model_takes_over_in_the_middle_of_a_goal(rx, server, cache):
    server.script(call("list_dir"), QUOTA)
    rx("List the files.", "--fallback", f"local:{TINY}", "--max-steps", 2, env=cache)
    assert routes(rx) == [("scripted", f"local:{TINY}", "quota")]
    assert answerers(rx) == ["scripted", TINY]
    rx("replay", expect=0)


def test_a_goal_starts_local_and_escalates(rx, spare, cache):
    spare.script(done())
    flags = ("-m", f"local:{TINY}", "--context-window", 512, "--fallback", "spare")
    rx("word " * 2000, *flags, env=cache | {"RX_BASE_URL": None}, expect=0)
    assert routes(rx) == [(f"local:{TINY}", "spare", "overflow")]

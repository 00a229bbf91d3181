import pytest

from tests.support.server import call, done


@pytest.fixture
def run(rx, server):
    """Runs a goal whose steps are these commands, or turns."""

    def run(*steps, id="g", options=(), expect=0, **more):
        server.script(
            *(call("exec", command=s) if isinstance(s, str) else s for s in steps), done()
        )
        return rx("do the work", "--id", id, "--approvals", "auto", *options, expect=expect, **more)

    return run

import signal

import pytest

from tests.support.command import Rx
from tests.support.server import ScriptedServer

# A shell's background job ignores Ctrl-C, and every command that a test starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def server():
    with ScriptedServer() as server:
        yield server
    assert not server.rejections


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "work"
    folder.mkdir()
    return folder


@pytest.fixture
def rx(tmp_path, workspace, server):
    """The installed command, with its own RX_HOME, in `workspace`, against `server`."""
    with Rx(tmp_path / "home", workspace, server.url) as rx:
        (tmp_path / "user").mkdir(exist_ok=True)
        rx.env["HOME"] = str(tmp_path / "user")  # the sandbox looks there, and creates caches
        yield rx

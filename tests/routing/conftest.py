from contextlib import ExitStack

import pytest

from tests.support.server import ScriptedServer


@pytest.fixture
def another():
    """Starts a further server."""
    servers = []
    with ExitStack() as stack:

        def start(*flavor, **facts):
            servers.append(stack.enter_context(ScriptedServer(*flavor, **facts)))
            return servers[-1]

        yield start
    assert not [why for server in servers for why in server.rejections]


@pytest.fixture
def configure(rx):
    """Writes the user's config: its top lines, then a [[models]] table for each dict."""

    def write(top="", *models):
        rx.home.mkdir(exist_ok=True)
        tables = (
            "[[models]]\n" + "".join(f"{key} = {toml(value)}\n" for key, value in model.items())
            for model in models
        )
        (rx.home / "config.toml").write_text("\n".join([top, *tables]))

    def toml(value):
        return str(value).lower() if isinstance(value, bool) else repr(value)

    return write


@pytest.fixture
def spare(another, configure):
    """A second server, whose model the config calls `spare`."""
    server = another()
    configure("", {"model": "spare", "base_url": server.url})
    return server

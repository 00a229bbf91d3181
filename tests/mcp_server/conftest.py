from contextlib import ExitStack, contextmanager
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.command import RX


class Session:
    """The official client, which checks each result against its tool's schema."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def begin(self, tool, on_progress=None, **arguments):
        request = partial(self.client.call_tool, tool, arguments, progress_callback=on_progress)
        return self.portal.start_task_soon(request)

    def __call__(self, tool, **arguments):
        result = self.begin(tool, **arguments).result()
        assert not result.is_error, result.content
        return result.structured_content

    def error(self, tool, **arguments):
        result = self.begin(tool, **arguments).result()
        assert result.is_error, result
        assert "Something unexpected" not in result.content[0].text
        return result.content[0].text

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def finish(self, goal, **arguments):
        return self("wait_for_goal", id=self("start_goal", goal=goal, **arguments)["id"])


@pytest.fixture
def connect(rx, tmp_path):
    @contextmanager
    def connect(*flags, mode="auto"):
        command = StdioServerParameters(
            command=RX, args=["mcp", *map(str, flags)], env=rx.env, cwd=rx.workspace
        )
        errors = tmp_path / "errors"
        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            client = Client(stdio_client(command, stack.enter_context(errors.open("w"))), mode=mode)
            yield Session(portal, stack.enter_context(portal.wrap_async_context_manager(client)))
        assert "Traceback" not in errors.read_text()

    return connect

import pytest

from tests.support.server import ScriptedServer


@pytest.fixture
def server():
    """llama-server, with a model that has no tool calls."""
    with ScriptedServer("llamacpp", tools=False, alternating=True) as server:
        yield server
    assert not server.rejections


@pytest.fixture
def rx(rx):
    rx.env["RX_MODEL"] = "llamacpp:scripted"
    return rx


@pytest.fixture
def lay_out(workspace):
    def lay_out(files):
        for name, text in files.items():
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return lay_out

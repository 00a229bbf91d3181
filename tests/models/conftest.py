import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from rx.host.environment import PROVIDER_KEYS
from rx.host.secrets import DECLARED
from tests.models.support import WIRES, Chat, chatting, choice_for
from tests.support.server import ScriptedServer


@pytest.fixture(autouse=True)
def _own_servers_only(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("RX_DISCOVER", "off")
    monkeypatch.setenv(DECLARED, "")
    for name in (*PROVIDER_KEYS, "OLLAMA_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def no_proxies(monkeypatch: pytest.MonkeyPatch) -> None:
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def waits(monkeypatch: pytest.MonkeyPatch) -> list[float]:
    """The waits between retries, recorded in place of being slept."""
    slept: list[float] = []
    monkeypatch.setattr("rx.models.client.sleep", slept.append)
    return slept


@pytest.fixture
def start() -> Iterator[Callable[..., ScriptedServer]]:
    """Starts servers, and fails the test if one of them rejected a request."""
    started: list[ScriptedServer] = []
    with contextlib.ExitStack() as stack:

        def start_server(*args: Any, **options: Any) -> ScriptedServer:
            started.append(stack.enter_context(ScriptedServer(*args, **options)))
            return started[-1]

        yield start_server
    assert [reason for server in started for reason in server.rejections] == []


@pytest.fixture(params=[*WIRES, "llamacpp-envelope", "ollama-envelope", "gemini-envelope"])
def served(request: pytest.FixtureRequest, start: Callable[..., ScriptedServer]) -> ScriptedServer:
    """A server of each wire, with and without tool calls."""
    flavor, _, envelope = request.param.partition("-")
    return start(flavor, tools=not envelope, alternating=True)


@pytest.fixture
def chat(served: ScriptedServer, waits: list[float]) -> Iterator[Chat]:
    with chatting(choice_for(served)) as conversation:
        yield conversation

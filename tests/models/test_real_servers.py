"""The adapters against real servers and a real, tiny model. Replies must be valid, not wise."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
import pytest

from rx.models.choice import ModelChoice
from rx.models.embedded.fetch import obtain
from tests.models.support import TOOLS, Chat, chatting

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GOAL = "Run the command ls."
TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)


def program(name: str) -> str:
    return shutil.which(name) or pytest.fail(f"{name} is not on PATH. conda-forge has it.")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def serving(command: list[str], health: str, home: Path, env: dict[str, str]) -> Iterator[None]:
    log = home / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command, env=env, stdout=output, stderr=output, start_new_session=True
        ) as process,
    ):
        try:
            while not answers(health):
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


@pytest.fixture(scope="module")
def weights() -> Path:
    return obtain(MODEL, print).path


@pytest.fixture(scope="module")
def llamacpp(weights: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    home, port = tmp_path_factory.mktemp("llama"), free_port()
    root = f"http://127.0.0.1:{port}"
    command = [program("llama-server"), "-m", str(weights), "--port", str(port), "-c", "1024"]
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    with serving([*command, "-np", "1", "-t", "1"], f"{root}/health", home, env):
        yield root


@pytest.fixture(scope="module")
def ollama(weights: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    home = tmp_path_factory.mktemp("ollama")
    root = f"http://127.0.0.1:{free_port()}"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": root,
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    recipe = f'FROM {weights}\nTEMPLATE """{TEMPLATE}"""\nPARAMETER num_ctx 1024\n'
    (home / "Modelfile").write_text(f"{recipe}PARAMETER num_thread 1\n")
    with serving([program("ollama"), "serve"], f"{root}/api/version", home, env):
        subprocess.run([program("ollama"), "create", "tiny"], cwd=home, env=env, check=True)
        yield root


@pytest.fixture(params=["llamacpp", "ollama"])
def provider(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> str:
    monkeypatch.setenv("RX_DISCOVER", request.getfixturevalue(request.param))
    return str(request.param)


def assert_valid_steps(chat: Chat) -> None:
    assert chat.spec["tool_mode"] == "envelope"
    replies = [chat.replied() for _ in range(3)]
    assert any(reply.calls for reply in replies)
    for reply in replies:
        assert reply.cut_off or len(reply.calls) == 1
        assert reply.cut_off or (reply.usage["input_tokens"] and reply.usage["output_tokens"])
        for call in reply.calls:
            (tool,) = (tool for tool in TOOLS if tool["name"] == call["name"])
            assert list(call["args"]) == tool["parameters"]["required"]


def test_a_discovered_server_holds_the_model_to_the_schema(provider: str) -> None:
    with chatting(ModelChoice(), GOAL) as chat:
        assert (chat.spec["provider"], chat.spec["context_window"]) == (provider, 1024)
        assert_valid_steps(chat)


def test_a_bare_address_is_probed_too(provider: str) -> None:
    with chatting(ModelChoice(base_url=f"{os.environ['RX_DISCOVER']}/v1"), GOAL) as chat:
        assert chat.spec["provider"] == "compatible"
        assert_valid_steps(chat)


def test_an_overflow_is_reported_and_nothing_is_cut(provider: str) -> None:
    with chatting(ModelChoice(), "Count these words. " * 1000) as chat:
        failure = chat.failed()
    assert (failure.kind, failure.retry_in_s) == ("overflow", None)


def test_ollama_names_a_missing_model_and_refused_tools(ollama: str) -> None:
    with chatting(ModelChoice("ollama:absent", ollama)) as chat:
        assert "ollama pull absent" in chat.failed().error
    with chatting(ModelChoice("ollama:tiny", ollama, "native")) as chat:
        assert chat.failed().kind == "no_tools"


def test_the_embedded_engine_answers_and_its_port_is_not_recorded() -> None:
    with chatting(ModelChoice(f"local:{MODEL}", context_window=1024), GOAL) as chat:
        assert (chat.spec["name"], chat.spec["base_url"]) == (MODEL, None)
        assert_valid_steps(chat)

"""The adapters against real servers and a real, tiny model. Replies must be valid, not wise."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import httpx
import pytest

from rx.core import events as ev
from rx.models.choice import ModelChoice
from rx.models.embedded.fetch import obtain
from tests.models.support import TOOLS, Chat, chatting, proposed

pytestmark = [pytest.mark.real, pytest.mark.timeout(900)]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GOAL = "Run the command ls."
TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)
CLOUDS = ["anthropic", "openai"]
LS = ev.ProposedCall(name="exec", args={"command": "ls"})
NO_USAGE = ev.Usage(input_tokens=None, output_tokens=None)
# ChatML with calls in tags, once in Ollama's language of templates and once in Jinja.
TEMPLATE_WITH_TOOLS = (
    "{{ range .Tools }}{{ .Function.Name }}\n{{ end }}"
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}"
    "{{ if .ToolCalls }}<tool_call>{{ range .ToolCalls }}"
    '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}'
    "{{ end }}</tool_call>{{ end }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)
JINJA_WITH_TOOLS = (
    "{% for tool in tools or [] %}{{ tool.function.name + '\\n' }}{% endfor %}"
    "{% for m in messages %}<|im_start|>{{ m.role + '\\n' + (m.content or '') }}"
    "{% for c in m.tool_calls or [] %}<tool_call>"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}'
    "</tool_call>{% endfor %}<|im_end|>{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% endif %}"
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


def llama_server(weights: Path, home: Path, *options: str) -> Iterator[str]:
    port = free_port()
    root = f"http://127.0.0.1:{port}"
    command = [program("llama-server"), "-m", str(weights), "--port", str(port), "-c", "1024"]
    env = {"PATH": os.environ["PATH"], "HOME": str(home)}
    with serving([*command, "-np", "1", "-t", "1", *options], f"{root}/health", home, env):
        yield root


@pytest.fixture(scope="module")
def llamacpp(weights: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    yield from llama_server(weights, tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="module")
def llamacpp_with_tools(weights: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    home = tmp_path_factory.mktemp("llama")
    (home / "tools.jinja").write_text(JINJA_WITH_TOOLS)
    template = ["--chat-template-file", str(home / "tools.jinja")]
    yield from llama_server(weights, home, *template, "--top-k", "1")


def ollama_server(weights: Path, home: Path, template: str, parameters: str = "") -> Iterator[str]:
    root = f"http://127.0.0.1:{free_port()}"
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "OLLAMA_HOST": root,
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
    }
    recipe = f'FROM {weights}\nTEMPLATE """{template}"""\nPARAMETER num_ctx 1024\n'
    (home / "Modelfile").write_text(f"{recipe}PARAMETER num_thread 1\n{parameters}")
    with serving([program("ollama"), "serve"], f"{root}/api/version", home, env):
        subprocess.run([program("ollama"), "create", "tiny"], cwd=home, env=env, check=True)
        yield root


@pytest.fixture(scope="module")
def ollama(weights: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    yield from ollama_server(weights, tmp_path_factory.mktemp("ollama"), TEMPLATE)


@pytest.fixture(scope="module")
def ollama_with_tools(weights: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    home = tmp_path_factory.mktemp("ollama")
    yield from ollama_server(weights, home, TEMPLATE_WITH_TOOLS, "PARAMETER top_k 1\n")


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


def limit_replies(chat: Chat, tokens: int) -> None:
    chat.add(replace(chat.state.settings, model=chat.spec | {"max_output_tokens": tokens}))


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_clouds_protocol_streams_counts_and_cuts_off(provider: str, cloud: str) -> None:
    with chatting(
        ModelChoice(f"{cloud}:tiny", os.environ["RX_DISCOVER"]), "Tell a long story."
    ) as chat:
        assert (chat.spec["tool_mode"], chat.spec["context_window"]) == ("envelope", 1024)
        limit_replies(chat, 3)
        first, second = chat.replied(), chat.replied()
    assert (first.cut_off, first.usage["output_tokens"], bool(chat.deltas)) == (True, 3, True)
    assert second.usage["input_tokens"] > first.usage["input_tokens"] > 200
    if provider == "llamacpp":  # Ollama reports no cache
        assert second.usage["cached_tokens"] >= first.usage["input_tokens"] - 1


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_clouds_protocol_reports_an_overflow(llamacpp: str, cloud: str) -> None:
    with chatting(ModelChoice(f"{cloud}:tiny", llamacpp), "Count these words. " * 1000) as chat:
        assert chat.failed().kind == "overflow"


@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_clouds_protocol_reports_refused_tools(ollama: str, cloud: str) -> None:
    with chatting(ModelChoice(f"{cloud}:tiny", ollama, "native")) as chat:
        assert chat.failed().kind == "no_tools"


@pytest.mark.parametrize("speaker", [*CLOUDS, "own"])
@pytest.mark.parametrize("server", ["llamacpp", "ollama"])
def test_native_calls_go_both_ways(
    request: pytest.FixtureRequest, server: str, speaker: str
) -> None:
    """The model was not trained to call tools, but it copies a call that it has made five times."""
    root = request.getfixturevalue(f"{server}_with_tools")
    with chatting(ModelChoice(f"{server if speaker == 'own' else speaker}:tiny", root)) as chat:
        assert chat.spec["tool_mode"] == "native"
        limit_replies(chat, 60)
        for number in range(1, 6):
            made = ev.ModelReplied("other", "m", 0, NO_USAGE, calls=[LS])
            chat.add(ev.ModelRequested(""), made, ev.ToolRequested(f"c{number}", **LS))
            chat.add(ev.ToolFinished(f"c{number}", "ok", "Again."))
        assert proposed(chat.replied()) == [("exec", {"command": "ls"})]
        assert chat.replied().usage["input_tokens"]  # its own call is taken back

"""From -m, --base-url, a recorded spec and the running servers to one model."""

import json
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import pytest

from rx.core.errors import ModelUnavailable, UsageError
from rx.core.events import Json
from rx.models.addresses import usual_addresses
from rx.models.choice import ModelChoice
from rx.models.connect import open_model
from rx.models.discovery import discovery_addresses, offers
from rx.models.providers import PROVIDERS
from rx.models.resolve import resolve
from tests.models.support import CLOUDS, Chat, chatting, choice_for, dead_url, model_on, proposed
from tests.support.server import ScriptedServer, call, http_error, reply, stall

Start = Callable[..., ScriptedServer]


def opened(*args: Any, recorded: Json | None = None, **options: Any) -> tuple[Json, str]:
    said: list[str] = []
    with open_model(ModelChoice(*args, **options), recorded=recorded, say=said.append) as link:
        return link.spec, "\n".join(said)


def listing(*names: str, **fields: object) -> Json:
    return {"data": [{"id": name, **fields} for name in names]}


@pytest.mark.parametrize(
    ("model", "suffix", "expected"),
    [
        (None, "/v1/", ("compatible", "scripted", "/v1")),
        ("qwen3:8b", "/v1/chat/completions", ("compatible", "qwen3:8b", "/v1")),
        ("ollama:qwen3:8b", "/v1", ("ollama", "qwen3:8b", "")),
        ("ollama", "", ("ollama", "scripted", "")),
        ("vllm:", "", ("vllm", "scripted", "/v1")),
        (
            "gemini",
            "/gateway",
            ("gemini", PROVIDERS.get("gemini").default_model, "/gateway/v1beta"),
        ),
        ("gemini:m", "/v1beta/", ("gemini", "m", "/v1beta")),
        ("gemini:m", "/v1beta/openai", ("gemini", "m", "/v1beta")),
        ("gemini:m", "/v1", ("gemini", "m", "/v1")),
        ("anthropic:m", "", ("anthropic", "m", "/v1")),
        ("anthropic:m", "/gateway", ("anthropic", "m", "/gateway/v1")),
        ("anthropic:m", "/v1/messages", ("anthropic", "m", "/v1")),
        ("openai:m", "", ("openai", "m", "/v1")),
        ("openai:m", "/gateway/responses", ("openai", "m", "/gateway")),
        ("mlx", "", ("mlx", "default_model", "/v1")),
    ],
)
def test_a_name_and_an_address_resolve(
    start: Start, model: str | None, suffix: str, expected: tuple[str, str, str]
) -> None:
    server = start("ollama")
    spec, _ = opened(model, server.root + suffix)
    assert (spec["provider"], spec["name"], spec["base_url"].removeprefix(server.root)) == expected


@pytest.mark.parametrize(
    ("choice", "hint"),
    [
        (ModelChoice("claude-x"), "-m anthropic:claude-x"),
        (ModelChoice("qwen3:8b"), "-m ollama:qwen3:8b"),
        (ModelChoice("a.gguf"), "-m local:a.gguf"),
        (ModelChoice("openai"), "Set OPENAI_API_KEY"),
        (ModelChoice("local", "http://127.0.0.1:1"), "--base-url"),
        (ModelChoice("m", "localhost:8080"), "not a valid URL"),
        (ModelChoice("m", "http://127.0.0.1:port"), "not a valid URL"),
        (ModelChoice("m", context_window=-1), "--context-window"),
        (ModelChoice("m", effort="max"), "--effort"),
        (ModelChoice("m\udcff"), "-m"),
    ],
)
def test_wrong_usage_names_the_way_out(choice: ModelChoice, hint: str) -> None:
    with pytest.raises(UsageError, match=hint):
        opened(*choice)


def test_with_no_name_the_server_must_answer(start: Start) -> None:
    with pytest.raises(ModelUnavailable, match="Cannot reach"):
        opened(None, dead_url())
    with pytest.raises(ModelUnavailable, match="RX_API_KEY"):
        opened(None, start(key="secret").url)
    empty = start("ollama")
    empty.pages["/api/tags"] = {"models": []}
    with pytest.raises(ModelUnavailable, match="ollama pull"):
        opened("ollama", empty.url)


def test_credentials_in_a_url_are_sent_and_never_recorded(start: Start) -> None:
    server = start()
    server.script(http_error(401, "Not hunter2, nor swordfish."))
    url = server.url.replace("://", "://me:hunter2@") + "?api-version=1&api_key=swordfish"
    with chatting(ModelChoice("m", url)) as chat:
        shown = json.dumps(chat.spec) + chat.failed().error
    assert chat.spec["base_url"] == f"{server.url}?api-version=1"
    assert "hunter2" not in shown
    assert "swordfish" not in shown
    assert server.visits[-1].path == "/v1/chat/completions?api-version=1&api_key=swordfish"
    assert server.visits[-1].headers["authorization"] == "Basic bWU6aHVudGVyMg=="


@pytest.mark.parametrize(("flavor", "provider"), CLOUDS.items())
def test_a_key_goes_only_to_its_own_provider(
    start: Start, monkeypatch: pytest.MonkeyPatch, flavor: str, provider: str
) -> None:
    for name in ("rx", *CLOUDS.values()):
        monkeypatch.setenv(f"{name.upper()}_API_KEY", f"secret-of-{name}")
    own, other = start(flavor, key=f"secret-of-{provider}"), start(flavor, key="another")
    own.script(reply("Hi."))
    with chatting(choice_for(own)) as chat:
        chat.replied()
    assert all(str(visit).count("secret-of-") == 1 for visit in own.visits)
    with open_model(ModelChoice(base_url=other.url), recorded=chat.spec, say=print) as moved:
        assert f"-m {provider}:scripted" in Chat(moved).failed().error
    assert "secret-of-" not in str(other.visits)


@pytest.mark.parametrize(
    ("flavor", "provider"),
    [("openai", "compatible"), ("llamacpp", "llamacpp"), ("ollama", "ollama")],
)
def test_discovery_takes_the_first_running_server_and_sends_it_no_key(
    start: Start, monkeypatch: pytest.MonkeyPatch, flavor: str, provider: str
) -> None:
    stranger, first, second = start(), start(flavor), start()
    stranger.pages = {"/v1/models": http_error(200, b"<html>A web shop</html>")}
    monkeypatch.setenv("RX_DISCOVER", f"{dead_url()},{stranger.root}, {first.root},{second.url}")
    monkeypatch.setenv("RX_API_KEY", "meant-for-another")
    spec, said = opened()
    assert (spec["provider"], spec["name"]) == (provider, "scripted")
    assert first.root in said
    assert not any("authorization" in visit.headers for visit in first.visits + stranger.visits)


def test_discovery_skips_cloud_and_embedding_models(
    start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    cloud, embedder, last = start("ollama"), start("ollama"), start()
    cloud.pages["/api/tags"] = {"models": [{"name": "big", "remote_host": "https://ollama.com"}]}
    embedder.pages["/api/show"] = {"capabilities": ["embedding"]}
    last.pages["/v1/models"] = listing("text-embedding", "chat", owned_by="vllm", max_model_len=99)
    monkeypatch.setenv("RX_DISCOVER", f"{cloud.url},{embedder.url},{last.url}")
    spec, _ = opened()
    assert (spec["provider"], spec["name"], spec["context_window"]) == ("vllm", "chat", 99)


def test_a_name_alone_is_looked_up_on_the_running_servers(
    start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    llama, ollama = start("llamacpp"), start("ollama")
    ollama.pages["/api/tags"] = {"models": [{"name": "tiny:latest"}]}
    monkeypatch.setenv("RX_DISCOVER", f"{ollama.url},{llama.url}")
    assert opened("tiny")[0]["name"] == "tiny:latest"
    assert opened("llamacpp")[0]["base_url"] == llama.url
    with pytest.raises(UsageError, match="tiny:latest, scripted"):
        opened("huge")


def test_with_no_server_a_cloud_key_is_offered_but_not_taken(
    start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("GEMINI_API_KEY", "key")
    assert resolve(ModelChoice(), None, print).provider.name == "local"
    server = start("ollama")
    monkeypatch.setenv("RX_DISCOVER", server.root)
    monkeypatch.setattr("rx.models.embedded.fetch.engine_installed", lambda: True)
    monkeypatch.setattr("rx.models.embedded.fetch.default_offer", lambda: ("m", 2_740_000_000))
    served, cloud, embedded = offers()
    assert (served.model, served.base_url) == ("ollama:scripted", server.root)
    assert cloud.model.startswith("gemini:")
    assert (embedded.model, "2.7 GB" in embedded.label) == ("local", True)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("box", "http://box:11434"),
        (":99", "http://127.0.0.1:99"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("box:99", "http://box:99"),
        ("[::1]", "http://[::1]:11434"),
        ("::1", "http://[::1]:11434"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_ollama_host_in_every_form(monkeypatch: pytest.MonkeyPatch, host: str, url: str) -> None:
    monkeypatch.setenv("OLLAMA_HOST", host)
    monkeypatch.delenv("RX_DISCOVER")
    assert [address.public for address in usual_addresses(PROVIDERS.get("ollama"))] == [url]
    first, *others = discovery_addresses(PROVIDERS.list())
    assert first.public == url
    assert all(address.is_loopback for address in others)


@pytest.mark.parametrize("flavor", ["llamacpp", "ollama"])
def test_auto_mode_probes_behind_a_bare_address(start: Start, flavor: str) -> None:
    assert opened("m", start(flavor).url)[0]["tool_mode"] == "native"
    toolless = start(flavor, tools=False)
    assert opened("m", toolless.url)[0]["tool_mode"] == "envelope"
    spec, said = opened("m", toolless.url, "native")
    assert (spec["tool_mode"], "no tool calls" in said) == ("native", True)


@pytest.mark.parametrize(
    "answer",
    [
        http_error(200, b"[1]"),
        http_error(200, b"\xff\x00"),
        http_error(200, b"[" * 100_000),
        http_error(503, b"<html>Down</html>"),
        http_error(302, b"", {"Location": "/login"}),
        {"data": [{"id": 3}, None], "models": [7], "chat_template_caps": {"supports_tools": "?"}},
        {"default_generation_settings": {"n_ctx": 10**30}, "capabilities": 1, "model_info": []},
    ],
    ids=range(7),
)
@pytest.mark.parametrize("model", [None, "m", "ollama:m", "llamacpp:m", "sglang:m"])
def test_probes_tolerate_any_answer(start: Start, answer: Any, model: str | None) -> None:
    server = start()
    routes = ("/props", "/v1/models", "/api/tags", "/api/show", "/api/ps")
    server.pages = dict.fromkeys(routes, answer)
    spec, _ = opened(model, server.url)
    assert (spec["tool_mode"], spec["context_window"] in (None, 16384)) == ("native", True)


def test_a_silent_server_does_not_hold_up_discovery(
    start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    silent, lively = start(), start()
    silent.pages = {"/api/tags": stall()}
    monkeypatch.setattr("rx.models.discovery.TIMEOUT_S", 0.5)
    monkeypatch.setenv("RX_DISCOVER", f"{silent.url},{lively.url}")
    assert opened()[0]["base_url"] == lively.url


@pytest.mark.parametrize("discovered", [False, True])
def test_a_server_that_is_loading_is_waited_for(
    start: Start, monkeypatch: pytest.MonkeyPatch, discovered: bool
) -> None:
    server = start("llamacpp", tools=False)
    loaded = server.pages
    server.pages = dict.fromkeys(loaded, http_error(503, "Loading model"))
    monkeypatch.setenv("RX_DISCOVER", server.url)
    choice = ModelChoice() if discovered else choice_for(server)
    with open_model(choice, say=lambda text: setattr(server, "pages", loaded)) as connection:
        assert connection.spec["tool_mode"] == "envelope"


@pytest.mark.parametrize("mode", ["auto", "native"])
def test_refused_tools_lead_to_envelope_mode_unless_native_was_asked_for(
    start: Start, mode: Any
) -> None:
    server = start(tools=False)
    server.script(call("exec", command="ls"))
    with chatting(choice_for(server)._replace(tool_mode=mode)) as chat:
        (adviser,) = chat.connection.advisers
        assert not adviser.advise(chat.state)
        assert chat.failed().kind == "no_tools"
        chat.add(*adviser.advise(chat.state))
        assert (chat.state.ending is None) == (mode == "auto")
        if mode == "auto":
            assert proposed(chat.replied()) == [("exec", {"command": "ls"})]
            assert opened(recorded=chat.request.model)[0]["tool_mode"] == "envelope"


@pytest.mark.parametrize(
    ("trained", "asked", "window"), [(8192, None, 8192), (10**6, None, 16384), (8192, 9000, 8192)]
)
def test_ollamas_window_is_set(start: Start, trained: int, asked: int | None, window: int) -> None:
    server = start("ollama", window=trained)
    server.script(reply("Hi."))
    with chatting(choice_for(server)._replace(context_window=asked)) as chat:
        chat.replied()
    assert server.requests[0]["options"]["num_ctx"] == chat.spec["context_window"] == window


def test_a_resume_keeps_the_model_and_takes_overrides(served: ScriptedServer, start: Start) -> None:
    spec, _ = opened(*choice_for(served)._replace(effort="high", context_window=5000))
    spec["seed"] = 7
    assert opened(recorded=spec) == (spec, "")
    assert opened(model_on(served, "other"), recorded=spec)[0]["seed"] == 7
    changed, _ = opened(recorded=spec, tool_mode="envelope", effort="low")
    assert changed == {**spec, "tool_mode": "envelope", "auto_tool_mode": False, "effort": "low"}
    assert opened(model_on(served, "other"), recorded=spec)[0]["base_url"] == spec["base_url"]
    moved = start(served.flavor, tools=served.tools)
    key_env = None if served.flavor in CLOUDS else spec["key_env"]
    there = {"base_url": spec["base_url"].replace(served.root, moved.root), "key_env": key_env}
    assert opened(None, moved.url, recorded=spec)[0] == spec | there
    served.close()
    assert opened(recorded=spec) == (spec, "")


def test_a_resume_learns_what_a_dead_server_could_not_tell(start: Start) -> None:
    with ScriptedServer() as gone:
        pass
    spec, _ = opened("m", gone.url)
    start("llamacpp", tools=False, window=4096, port=gone.port)
    resumed, _ = opened(recorded=spec)
    assert (resumed["tool_mode"], resumed["context_window"]) == ("envelope", 4096)


def test_launch_imports_nothing_heavy() -> None:
    code = (
        "import sys, rx.models.choice; assert 'httpcore' not in sys.modules;"
        "import rx.models.connect; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"rich", "pygments", "pydantic", "rx.models.embedded"}.isdisjoint(loaded)
    assert {f"rx.models.{provider.wire}" for provider in PROVIDERS.list()}.isdisjoint(loaded)

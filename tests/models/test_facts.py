"""A model's window and abilities: the server's word, else its family's."""

from collections.abc import Callable

import pytest

from rx.core.events import Json
from rx.models.choice import ModelChoice
from rx.models.connect import open_model
from tests.models.support import chatting, choice_for
from tests.support.server import ScriptedServer, http_error, reply, with_usage

Start = Callable[..., ScriptedServer]
NO = {"supported": False}
ANTHROPIC = {
    "max_input_tokens": 9000,
    "max_tokens": 2000,
    "capabilities": {"image_input": NO, "thinking": {"supported": True, "types": {"adaptive": NO}}},
}
OPENROUTER = {
    "id": "m",
    "context_length": 9000,
    "architecture": {"input_modalities": ["text"]},
    "supported_parameters": ["seed"],
}
LM_STUDIO = {"id": "m", "type": "llm", "max_context_length": 90000}


def spec_for(choice: ModelChoice, recorded: Json | None = None) -> Json:
    with open_model(choice, recorded=recorded, say=print) as connection:
        return connection.spec


@pytest.mark.parametrize(
    ("model", "pages", "expected"),
    [
        (
            "anthropic:claude-sonnet-5",
            {"/v1/models/claude-sonnet-5": ANTHROPIC},
            {"max_output_tokens": 2000, "can_see": False, "thinks_by_budget": True},
        ),
        ("gemini:models/m", {"/v1/models/m": {"inputTokenLimit": 9000}}, {"can_think": True}),
        (
            "openrouter:m",
            {"/v1/models": {"data": [OPENROUTER]}},
            {"can_see": False, "tool_mode": "envelope"},
        ),
        (
            "sglang:gpt-oss",
            {"/v1/models": {"data": [{"id": "gpt-oss", "max_model_len": 9000}]}},
            {},
        ),
        (
            "lmstudio:m",
            {"/api/v0/models": {"data": [LM_STUDIO | {"loaded_context_length": 9000}]}},
            {"can_see": False},
        ),
        ("lmstudio:m", {"/api/v0/models": {"data": [LM_STUDIO]}}, {"context_window": 4096}),
        ("openai:gpt-5.2", {}, {"context_window": 272_000, "can_think": True}),
        ("openai:gpt-4o-mini", {}, {"context_window": 128_000, "can_think": False}),
        ("openai:brand-new", {}, {"context_window": 128_000, "can_think": True}),
        ("anthropic:claude-haiku-4-5-20251001", {}, {"context_window": 200_000}),
        ("anthropic/claude-opus-4-6", {}, {"context_window": 1_000_000}),
        ("llamacpp:gpt-oss", {}, {"context_window": None}),
    ],
)
def test_the_window_and_abilities_are_learnt(
    start: Start, model: str, pages: Json, expected: Json
) -> None:
    server = start()
    server.pages |= pages
    spec, expected = spec_for(ModelChoice(model, server.url)), {"context_window": 9000} | expected
    assert {name: spec[name] for name in expected} == expected


def test_the_users_window_beats_a_guess_but_not_the_servers_word(start: Start) -> None:
    server = start("anthropic", window=9000)
    asked = ModelChoice("anthropic:claude-haiku-4-5", server.url, context_window=500_000)
    assert spec_for(asked)["context_window"] == 500_000
    assert spec_for(asked._replace(model="anthropic:scripted"))["context_window"] == 9000


def test_a_listing_that_fails_at_a_resume_changes_nothing(start: Start) -> None:
    server = start("gemini")
    spec = spec_for(choice_for(server))
    server.pages = dict.fromkeys(server.pages, http_error(500))
    assert spec_for(ModelChoice(), spec) == spec


def test_a_recorded_window_beats_a_guess(start: Start) -> None:
    spec = spec_for(ModelChoice("vllm:gpt-oss", start().url)) | {"context_window": 5000}
    assert spec_for(ModelChoice(), spec) == spec


def test_a_reply_is_held_to_the_models_output_limit(start: Start) -> None:
    server = start("anthropic")
    server.script(reply("Hi."))
    with chatting(choice_for(server)) as chat:
        chat.replied()
    assert server.requests[0]["max_tokens"] == 8192


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize(("flavor", "window"), [("llamacpp", 9000), ("ollama", 4096)])
def test_a_local_server_is_recognised_behind_a_clouds_protocol(
    start: Start, provider: str, flavor: str, window: int
) -> None:
    spec = spec_for(ModelChoice(f"{provider}:m", start(flavor, tools=False, window=9000).root))
    assert (spec["context_window"], spec["tool_mode"]) == (window, "envelope")


def test_a_local_servers_reply_that_reaches_the_limit_is_cut_off(start: Start) -> None:
    server = start("llamacpp", window=9000)
    counts = (10, 4499), (10, 4500), (8990, 10)
    server.script(*(with_usage(reply("Hi."), *pair) for pair in counts))
    with chatting(ModelChoice("openai:m", server.url)) as chat:
        assert [chat.replied().cut_off for _ in range(2)] == [False, True]
        assert chat.failed().kind == "overflow"


def test_discovery_recognises_lm_studio(start: Start, monkeypatch: pytest.MonkeyPatch) -> None:
    server = start()
    server.pages["/v1/models"] = {"data": [{"id": "m", "owned_by": "organization_owner"}]}
    monkeypatch.setenv("RX_DISCOVER", server.root)
    assert spec_for(ModelChoice())["provider"] == "lmstudio"

"""rx's requests fit the official SDKs' types, and those SDKs read the scripted server's replies."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import orjson
import pytest

from rx.core import events as ev
from rx.host.images import image_block
from rx.models.connect import wire_body
from rx.tools.registry import default_specs
from tests.models.support import CLOUDS, chatting, choice_for
from tests.support.pictures import png
from tests.support.sdk_types import misfits
from tests.support.server import (
    MODEL,
    ScriptedServer,
    call,
    calls,
    cut_off,
    refused,
    reply,
    stream_error,
    with_usage,
)

# The SDKs take seconds to import, so each is imported by the tests that use it.
pytestmark = pytest.mark.usefixtures("no_proxies")

Start = Callable[..., ScriptedServer]
LS = call("exec", command="ls")
FULL = replace(with_usage(calls(LS, LS, text="Looking."), 11, 7, cached=4), reasoning="Hmm.")
IMAGE = image_block(png(), "image/png")
USER = [{"role": "user", "content": [{"type": "text", "text": "Go."}]}]


def faults_of(flavor: str, body: ev.Json) -> list[str]:
    if flavor == "openai":
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

        return list(misfits(body, CompletionCreateParamsStreaming))
    if flavor == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

        return list(misfits(body, ResponseCreateParamsStreaming))
    if flavor == "anthropic":
        from anthropic.types.message_create_params import MessageCreateParamsStreaming

        return list(misfits(body, MessageCreateParamsStreaming))
    from google.genai import types

    # These models refuse a field that they don't know.
    rest = dict(body)
    for content in [*rest.pop("contents"), rest.pop("systemInstruction")]:
        types.Content.model_validate_json(orjson.dumps(content))
    for tool in rest.pop("tools", ()):
        types.Tool.model_validate(tool)
    types.GenerationConfig.model_validate(rest.pop("generationConfig"))
    return list(rest)


@pytest.mark.parametrize("flavor", ["openai", *CLOUDS])
def test_requests_fit_the_sdks_types(start: Start, flavor: str) -> None:
    server = start(flavor)
    thoughtful = replace(FULL, reasoning="") if flavor == "openai" else FULL
    server.script(thoughtful, reply("Well.", reasoning="Hm."), reply(""), LS)
    with chatting(choice_for(server)._replace(effort="high")) as chat:
        chat.add(ev.MessageAdded("See this.", "attachment", [IMAGE]))
        chat.replied(blocks=[IMAGE]), chat.replied(), chat.replied(), chat.replied("error")
    request = chat.request._replace(tools=default_specs())
    for change in ({}, {"tool_mode": "envelope", "seed": 3}, {"thinks_by_budget": True}):
        for tools in (request.tools, []):
            body = wire_body(request._replace(model=request.model | change, tools=tools))
            assert faults_of(flavor, orjson.loads(body)) == []


def test_the_check_of_types_finds_a_misfit() -> None:
    body = {"model": "m", "stream": True, "temperature": 1, "messages": [{"role": "tool"}]}
    found = " ".join(faults_of("anthropic", body))
    assert all(word in found for word in ("temperature", "max_tokens", "role", "content"))


def test_anthropics_sdk_finds_nothing_to_drop_from_the_envelope(start: Start) -> None:
    from anthropic import transform_schema

    with chatting(choice_for(start("anthropic", tools=False))) as chat:
        body = orjson.loads(wire_body(chat.request._replace(tools=default_specs())))
    schema = body["output_config"]["format"]["schema"]
    assert transform_schema(schema)["properties"]["args"] == schema["properties"]["args"]


def openai_client(server: ScriptedServer) -> Any:
    import openai

    options = {"max_retries": 0, "_strict_response_validation": True}
    return openai.OpenAI(base_url=server.url, api_key="key", **options)


def test_openais_sdk_reads_a_scripted_chat(start: Start) -> None:
    server = start(key="key")
    server.script(FULL)
    usage = {"stream_options": {"include_usage": True}}
    with (
        openai_client(server) as client,
        client.chat.completions.stream(model=MODEL, messages=USER, **usage) as stream,
    ):
        whole = stream.get_final_completion()
    message = whole.choices[0].message
    assert (message.content, whole.usage.prompt_tokens_details.cached_tokens) == ("Looking.", 4)
    assert [c.function.arguments for c in message.tool_calls] == [LS.calls[0].arguments] * 2


def test_openais_sdk_reads_scripted_responses(start: Start) -> None:
    server = start("responses", key="key")
    server.script(FULL, cut_off(LS), refused(LS), stream_error("Broke."))
    asked = {"model": MODEL, "input": [{"role": "user", "content": "Go."}], "store": False}
    with openai_client(server) as client:
        with client.responses.stream(**asked) as stream:
            whole = stream.get_final_response()
        endings = [list(client.responses.create(**asked, stream=True))[-1] for _ in range(3)]
    assert [item.type for item in whole.output] == ["reasoning", "message", *["function_call"] * 2]
    assert (whole.output_text, whole.usage.input_tokens) == ("Looking.", 11)
    assert [ending.response.status for ending in endings] == ["incomplete", "incomplete", "failed"]


def test_anthropics_sdk_reads_scripted_messages_and_sends_rxs_headers(
    start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    import anthropic

    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    server = start("anthropic", key="key")
    server.script(FULL, stream_error("Broke."), reply("Hi."))
    asked: Any = {"model": MODEL, "max_tokens": 9, "messages": USER}
    options: Any = {"max_retries": 0, "_strict_response_validation": True}
    with anthropic.Anthropic(base_url=server.root, api_key="key", **options) as client:
        assert client.models.retrieve(MODEL).max_input_tokens == 32768
        with client.messages.stream(**asked) as stream:
            whole = stream.get_final_message()
        with pytest.raises(anthropic.APIStatusError, match="Broke"):
            list(client.messages.create(**asked, stream=True))
    assert [block.type for block in whole.content] == ["thinking", "text", *["tool_use"] * 2]
    assert (whole.content[2].input, whole.usage.output_tokens) == ({"command": "ls"}, 7)
    with chatting(choice_for(server)._replace(base_url=server.root)) as chat:
        chat.replied()
    theirs, ours = server.visits[1], server.visits[-1]
    assert ours.path == theirs.path
    assert ours.headers["anthropic-version"] == theirs.headers["anthropic-version"]


def test_googles_sdk_reads_scripted_content_and_asks_where_rx_does(
    start: Start, monkeypatch: pytest.MonkeyPatch
) -> None:
    from google import genai

    monkeypatch.setenv("GEMINI_API_KEY", "key")
    server = start("gemini", key="key")
    server.script(FULL, reply("Hi."))
    options: Any = {"base_url": server.root, "api_version": "v1beta"}
    with genai.Client(vertexai=False, api_key="key", http_options=options) as client:
        assert client.models.get(model=MODEL).input_token_limit == 32768
        chunks = list(client.models.generate_content_stream(model=MODEL, contents="Go."))
    parts = [part for chunk in chunks for part in chunk.parts]
    assert "".join(part.text or "" for part in parts if not part.thought) == "Looking."
    assert [bool(part.thought_signature) for part in parts if part.function_call] == [True, False]
    assert chunks[-1].usage_metadata.cached_content_token_count == 4
    with chatting(choice_for(server)._replace(base_url=server.root)) as chat:
        chat.replied()
    paths = [visit.path for visit in server.visits]
    assert paths[2:] == paths[:2]

"""A configured model behind `/v1/chat/completions`, with the official client."""

import base64
import json
from contextlib import ExitStack

import openai
import pytest

from tests.support.command import Rx
from tests.support.pictures import png
from tests.support.server import (
    ScriptedServer,
    call,
    calls,
    cut_off,
    dropped,
    http_error,
    reply,
    stall,
    with_usage,
)
from tests.support.serving import Served

HI = [{"role": "user", "content": "Hi"}]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
# Each provider's name, its pattern, and how its server behaves.
PROVIDERS = {
    "chat": ("compatible", {}),
    "oll": ("ollama", {"flavor": "ollama"}),
    "resp": ("openai", {"flavor": "responses"}),
    "claude": ("anthropic", {"flavor": "anthropic"}),
    "gem": ("gemini", {"flavor": "gemini"}),
    "toolless": ("llamacpp", {"flavor": "llamacpp", "tools": False, "vision": False}),
}
KEY = "the-providers-own-key"


@pytest.fixture(scope="module")
def stable(tmp_path_factory):
    """One rx before a server of each wire."""
    folder = tmp_path_factory.mktemp("passing")
    (folder / "home").mkdir()
    (folder / "work").mkdir()
    with ExitStack() as stack:
        servers, config = {}, f"models = {[f'{name}:scripted' for name in PROVIDERS]}\n"
        for name, (like, behaviour) in PROVIDERS.items():
            server = servers[name] = stack.enter_context(ScriptedServer(key=KEY, **behaviour))
            config += f'[providers.{name}]\nlike = "{like}"\nkey_env = "SOME_KEY"\n'
            config += f'base_url = "{server.root if like == "ollama" else server.url}"\n'
        (folder / "home" / "config.toml").write_text(config)
        rx = stack.enter_context(Rx(folder / "home", folder / "work", ""))
        rx.env |= {"RX_BASE_URL": None, "RX_MODEL": None, "SOME_KEY": KEY}
        served = stack.enter_context(Served(rx))
        yield served, servers
        assert not [fault for server in servers.values() for fault in server.rejections]


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_clients_own_tool_makes_the_round_trip_on_every_wire(stable, provider, streams):
    served, servers = stable
    server, chat = servers[provider], served.openai().chat.completions

    def ask(messages):
        request = {"model": f"{provider}:scripted", "messages": messages, "tools": TOOLS}
        if not streams:
            return chat.create(**request)
        with chat.stream(**request, stream_options={"include_usage": True}) as stream:
            return stream.get_final_completion()

    words = call("answer", text="Mild.") if provider == "toolless" else reply("Mild.")
    server.script(call("weather", city="Zürich"), with_usage(words, 31, 7))
    messages = [{"role": "developer", "content": "Be brief."}, *HI]
    first = ask(messages).choices[0]
    (asked,) = first.message.tool_calls
    assert (first.finish_reason, asked.function.name) == ("tool_calls", "weather")
    assert json.loads(asked.function.arguments) == {"city": "Zürich"}
    second = ask(
        [*messages, first.message, {"role": "tool", "tool_call_id": asked.id, "content": "12 C"}]
    )
    assert (second.choices[0].message.content, second.choices[0].finish_reason) == ("Mild.", "stop")
    assert (second.model, second.usage.total_tokens) == (f"{provider}:scripted", 38)
    sent = json.dumps(server.requests[-1], ensure_ascii=False)
    assert all(words in sent for words in ("Be brief.", "rich", "12 C"))
    assert served.token not in str(server.visits)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_limits_and_stops_hold_on_every_wire(stable, provider):
    served, servers = stable
    servers[provider].script(cut_off(reply("Once upon")), reply("one END two"))
    chat, model = served.openai().chat.completions, f"{provider}:scripted"
    answer = chat.create(model=model, messages=HI, max_completion_tokens=77)
    assert answer.choices[0].finish_reason == "length"
    assert ": 77" in json.dumps(servers[provider].requests[-1])
    said = chat.create(model=model, messages=HI, stop="END").choices[0].message.content
    assert said == "one " or "END" in json.dumps(servers[provider].requests[-1])


def test_only_configured_models_are_listed_or_reached(stable):
    served, servers = stable
    client = served.openai()
    names = [model.id for model in client.models.list()]
    assert {"auto", "claude:scripted", "rx/agent", "rx/plan", "rx/review"} <= set(names)
    assert client.models.retrieve("rx/plan").owned_by == "rx"
    for name in ("claude:other", "anthropic", "local:a/b", "rx/nothing"):
        with pytest.raises(openai.NotFoundError) as refusal:
            client.chat.completions.create(model=name, messages=HI)
        assert (refusal.value.code, refusal.value.param) == ("model_not_found", "model")
    with pytest.raises(openai.AuthenticationError):
        served.openai(api_key="wrong").models.list()

    servers["chat"].script(calls(call("weather", city="A"), call("weather", city="B")))
    elsewhere = {"base_url": servers["oll"].url, "api_key": "x"}
    answer = client.chat.completions.create(
        model="scripted", messages=HI, tools=TOOLS, temperature=0.25, extra_body=elsewhere
    )
    assert len(answer.choices[0].message.tool_calls) == 2
    assert answer.model_extra["rx"] == {"ignored": ["base_url", "api_key"]}
    assert servers["chat"].requests[-1]["temperature"] == 0.25
    assert not elsewhere.keys() & servers["chat"].requests[-1].keys()


@pytest.mark.parametrize(
    ("change", "param"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "tool", "tool_call_id": "c", "content": "x"}]}, "messages[0]"),
        ({"n": 2}, "n"),
        ({"temperature": "hot"}, "temperature"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"functions": [{"name": "f"}]}, "functions"),
        ({"response_format": {"type": "json_schema"}}, "response_format"),
        ({"model": "rx/agent", "response_format": {"type": "json_object"}}, "response_format"),
    ],
)
def test_a_request_that_cant_be_honoured_names_its_fault(stable, change, param):
    body = {"model": "chat:scripted", "messages": HI} | change
    error = stable[0].post("/v1/chat/completions", 400, **body)["error"]
    assert (error["type"], error["param"]) == ("invalid_request_error", param)


def test_an_image_goes_to_a_model_that_sees_and_none_is_fetched(stable):
    served, servers = stable

    def ask(model, url, expect):
        parts = [
            {"type": "text", "text": "What?"},
            {"type": "image_url", "image_url": {"url": url}},
        ]
        messages = [{"role": "user", "content": parts}]
        return served.post("/v1/chat/completions", expect, model=model, messages=messages)

    data = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
    servers["gem"].script(reply("A dot."))
    assert ask("gem:scripted", data, 200)["choices"][0]["message"]["content"] == "A dot."
    assert data.partition(",")[2] in json.dumps(servers["gem"].requests[-1])
    assert "can't see" in ask("toolless:scripted", data, 400)["error"]["message"]
    refusal = ask("chat:scripted", f"{servers['chat'].root}/a.png", 400)
    assert "No image is fetched" in refusal["error"]["message"]


def test_a_client_that_leaves_ends_the_models_request(stable):
    served, servers = stable
    server, chat = servers["chat"], served.openai().chat.completions
    server.script(stall(reply("Once upon")), stall())
    with chat.create(model="chat:scripted", messages=HI, stream=True) as stream:
        assert next(stream).choices[0].delta.role == "assistant"  # while the model still writes
    assert server.abandoned.wait(30)
    server.abandoned.clear()
    with pytest.raises(openai.APITimeoutError):
        chat.create(model="chat:scripted", messages=HI, timeout=0.5)
    assert server.abandoned.wait(30)


def test_a_models_faults_keep_their_meaning(stable):
    served, servers = stable
    chat = served.openai().chat.completions
    servers["chat"].script(
        http_error(429, "Slow down.", {"Retry-After": "120"}),
        http_error(400, "This model's maximum context length is 8192 tokens."),
        http_error(401, f"Incorrect API key provided: {KEY[:9]}***"),
        dropped(reply("Half an")),
    )
    faults = []
    for _ in range(3):
        with pytest.raises(openai.APIStatusError) as fault:
            chat.create(model="chat:scripted", messages=HI, stream=True)
        faults.append(fault.value)
    assert [(fault.status_code, fault.code) for fault in faults] == [
        (429, "rate_limit_exceeded"),
        (400, "context_length_exceeded"),
        (502, "upstream_auth_failed"),
    ]
    assert faults[0].response.headers["retry-after"] == "120"
    assert KEY[:9] not in faults[2].message
    stream = chat.create(model="chat:scripted", messages=HI, stream=True)
    assert next(stream).choices[0].delta.content
    with pytest.raises(openai.APIError):
        list(stream)


def test_a_fallback_takes_over_the_config_is_reread_and_calls_are_counted(rx, server):
    rx.env |= {"RX_BASE_URL": None, "RX_MODEL": None}
    with ScriptedServer() as spare:
        tables = (
            f'[providers.a]\nbase_url = "{server.url}"\n[providers.b]\nbase_url = "{spare.url}"'
        )
        rx.home.mkdir()
        (rx.home / "config.toml").write_text(f'model = "a:one"\nfallback = ["b:two"]\n{tables}')
        server.script(http_error(401), reply("Three."))
        spare.script(with_usage(reply("A private word."), 100, 20))
        with Served(rx) as served:
            chat = served.openai().chat.completions
            assert chat.create(model="a:one", messages=HI).model == "b:two"
            (rx.home / "config.toml").write_text(f'model = "a:three"\n{tables}')
            assert chat.create(model="auto", messages=HI).model == "a:three"
    rows = {row["model"]: row for row in rx.json("stats")}
    assert (rows["b:two"]["input_tokens"], rows["b:two"]["goals"]) == (100, 0)
    assert "b:two" in rx("stats", expect=0).stdout
    assert rx.json("ls") == []
    (path,) = rx.home.glob("relayed/*.jsonl")
    assert [json.loads(line)["status"] for line in path.open()] == ["error", "ok", "ok"]
    assert "private" not in path.read_text()


def test_an_address_for_the_usual_model_gets_no_other_providers_key(rx, server):
    with Served(rx, "--fallback", "anthropic", env={"ANTHROPIC_API_KEY": KEY}) as served:
        served.post("/v1/chat/completions", 404, model="anthropic", messages=HI)
        served.post("/v1/goals", 400, goal="Anything", model="anthropic")
    assert not server.visits

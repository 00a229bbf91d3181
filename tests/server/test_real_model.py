"""Every surface meets the smallest real model. It need not be clever."""

import json

import pytest

from tests.chat.support import Chat
from tests.embedded.real_goal import MODEL, hub_environment
from tests.support.serving import Served

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]

LOCAL = f"local:{MODEL}"
WEATHER = {
    "name": "weather",
    "parameters": {
        "type": "object",
        "properties": {"city": {"enum": ["Oslo", "Lima"]}},
        "required": ["city"],
        "additionalProperties": False,
    },
}


@pytest.fixture(autouse=True)
def _local(rx):
    del rx.env["RX_BASE_URL"]
    rx.env |= hub_environment() | {"RX_MODEL": LOCAL}
    rx("model", "pull", LOCAL, expect=0)


def test_the_official_client_asks_it_and_lends_it_a_tool(rx):
    with Served(rx) as served:

        def ask(text, **options):
            messages = [{"role": "user", "content": text}]
            create = served.openai().chat.completions.create
            return create(model=LOCAL, messages=messages, temperature=0, **options)

        question = "What is the capital of France?"
        whole = ask(question, max_tokens=30)
        assert "Paris" in whole.choices[0].message.content
        assert whole.usage.completion_tokens > 0
        pieces = [c.choices[0].delta.content for c in ask(question, max_tokens=30, stream=True)]
        assert "Paris" in "".join(filter(None, pieces))

        tools = [{"type": "function", "function": WEATHER}]
        called = ask("How is the weather in Oslo?", tools=tools, tool_choice="required")
        function = called.choices[0].message.tool_calls[0].function
        assert function.name == "weather"
        assert json.loads(function.arguments)["city"] in ("Oslo", "Lima")


def test_ingest_labels_a_request(rx):
    with Served(rx, "--max-steps", 2) as served:
        served.http.timeout = 400
        answer = served.post("/ingest", input="What does this project do?")
    assert answer["intent"] in ("execution", "planning", "analysis", "ambiguous")
    assert answer["confidence"] is None or 0 <= answer["confidence"] <= 1
    assert answer["response"]


def test_the_chat_answers(rx):
    chat = Chat(rx)
    chat.is_idle()
    chat.type("What is the capital of France?\r")
    chat.sees("Paris", timeout_s=200)

"""What goes on the wire."""

import re
from collections.abc import Callable
from dataclasses import replace

import orjson
import pytest

from rx.core import events as ev
from rx.core.history import Call, Message
from rx.core.prompt import Request
from rx.models import transcript
from rx.models.choice import ModelChoice
from rx.models.connect import wire_body
from rx.models.providers import PROVIDERS
from rx.models.spec import Spec
from tests.models.support import TOOLS, Chat, chatting, choice_for
from tests.support.server import ScriptedServer, call, calls, done, raw, raw_call, reply
from tests.support.turns import Reply
from tests.support.wires import sse_delta

Start = Callable[..., ScriptedServer]
LS = call("exec", command="ls")


def without_its_ending(body: bytes) -> bytes:
    """All up to the history's closing bracket, which only an envelope's schema follows."""
    return re.split(rb'\](}$|,"(format|response_format|generationConfig)":)', body)[0]


def body_for(spec: Spec, *messages: Message) -> ev.Json:
    request = Request(spec.as_json(), "", TOOLS, (Message("user", "Go."), *messages))
    return dict(orjson.loads(wire_body(request)))


def test_each_request_extends_the_last_and_can_be_rebuilt(
    served: ScriptedServer, chat: Chat
) -> None:
    served.script(LS, reply(""), reply("Hm."), calls(done(), LS), LS, reply("End."))
    for step in range(6):
        chat.add(*[ev.MessageAdded("Naïve \udcff note.", "user")] * (step % 3))
        expected = wire_body(chat.request)
        chat.replied("error" if step == 3 else "ok")
        assert served.bodies[-1] == expected
    for earlier, later in zip(served.bodies, served.bodies[1:], strict=False):
        assert later.startswith(without_its_ending(earlier))
    assert b"[error] Output of c3." in served.bodies[-1]


def test_a_late_step_encodes_no_more_than_an_early_one(
    served: ScriptedServer, chat: Chat, monkeypatch: pytest.MonkeyPatch
) -> None:
    encoded: list[object] = []
    monkeypatch.setattr(transcript, "encode", lambda v: encoded.append(v) or orjson.dumps(v))
    served.respond = lambda request: LS
    counts = []
    for _ in range(20):
        encoded.clear()
        chat.replied()
        counts.append(len(encoded))
    assert counts[1] == counts[-1] <= 3


def test_a_compaction_that_keeps_the_last_message_is_noticed(
    served: ScriptedServer, chat: Chat
) -> None:
    served.respond = lambda request: LS
    chat.replied(), chat.replied(), chat.replied()
    chat.add(ev.ContextCompacted(outputs={"c1": "(dropped)"}))
    chat.replied()
    assert b"(dropped)" in served.bodies[-1]
    assert b"Output of c1." not in served.bodies[-1]


def test_a_providers_id_goes_back_once_only(start: Start) -> None:
    server = start()
    server.script(*[raw_call("exec", "{}", id="functions.exec:0")] * 2, reply("End."))
    with chatting(choice_for(server)) as chat:
        chat.replied(), chat.replied(), chat.replied()
    first, second = (m["tool_call_id"] for m in server.requests[2]["messages"][3::2])
    assert first == "functions.exec:0"
    assert (second.isalnum(), len(second)) == (True, 9)


@pytest.mark.parametrize("provider", [p.name for p in PROVIDERS.list() if p.name != "local"])
@pytest.mark.parametrize("mode", ["native", "envelope"])
def test_every_provider_holds_a_conversation(start: Start, provider: str, mode: str) -> None:
    server = start("ollama" if provider == "ollama" else "openai")
    server.script(LS, done())
    model = "m" if provider == "compatible" else f"{provider}:m"
    with chatting(ModelChoice(model, server.url, mode, effort="low")) as chat:
        assert [chat.replied().calls[0]["name"] for _ in range(2)] == ["exec", "done"]
    assert ("tools" in server.requests[0]) == (mode == "native")


@pytest.mark.parametrize(
    ("spec", "fields"),
    [
        (Spec("compatible", "m"), {"max_tokens": None, "temperature": None}),
        (Spec("compatible", "m", seed=7), {"seed": 7, "temperature": None}),
        (Spec("vllm", "m", tool_mode="envelope", seed=0), {"seed": 0, "temperature": 0.7}),
        (Spec("ollama", "m", seed=7), {"options": {"num_predict": 16384, "seed": 7}}),
        (Spec("gemini", "m", seed=2**31 + 7), {"generationConfig": {"seed": 7}}),
        (Spec("mlx", "m"), {"max_tokens": 16384}),
        (Spec("openrouter", "anthropic/m"), {"cache_control": {"type": "ephemeral"}}),
        (Spec("openrouter", "m"), {"cache_control": None}),
        (Spec("openrouter", "m", effort="high"), {"reasoning": {"effort": "high"}}),
        (Spec("anthropic", "m", tool_mode="envelope"), {"temperature": None}),
        (Spec("vllm", "m", tool_mode="envelope"), {"max_tokens": 2048, "temperature": 0.2}),
        (Spec("llamacpp", "m", context_window=4096), {"max_tokens": 2048}),
        (Spec("local", "m"), {"chat_template_kwargs": {"enable_thinking": False}}),
        (Spec("local", "m", effort="low"), {"chat_template_kwargs": {"enable_thinking": True}}),
        (Spec("ollama", "m", effort="low"), {"think": None, "truncate": False, "shift": False}),
        (Spec("ollama", "m", effort="low", can_think=True), {"think": "low"}),
        (
            Spec("ollama", "m", context_window=900),
            {"options": {"num_ctx": 900, "num_predict": 450}},
        ),
    ],
)
def test_quirks_shape_the_body(spec: Spec, fields: ev.Json) -> None:
    body = body_for(spec)
    assert {name: body.get(name) for name in fields} == fields


def test_opaque_blocks_go_back_to_their_own_model_only(start: Start) -> None:
    signed = {"google": {"thought_signature": "abc"}}
    fragment = {"id": "a:1", "function": {"name": "exec"}, "extra_content": signed}
    piece = {"type": "reasoning.text", "index": 0}
    server = start()
    server.script(
        raw(
            sse_delta(reasoning_details=[{**piece, "text": "One, "}]),
            sse_delta(reasoning_details=[{**piece, "text": "two.", "signature": "s"}]),
            sse_delta("stop", tool_calls=[fragment]),
        ),
        reply("End."),
    )
    with chatting(ModelChoice("openrouter:m", server.url)) as chat:
        chat.replied(), chat.replied()
    sent = server.requests[1]["messages"][2]
    assert sent["reasoning_details"] == [{**piece, "text": "One, two.", "signature": "s"}]
    assert sent["tool_calls"][0]["extra_content"] == signed
    for other in (Spec("openai", "m"), Spec("openrouter", "other")):
        body = wire_body(chat.request._replace(model=other.as_json()))
        assert b"signature" not in body
        assert (b'"a:1"' in body) == (other.provider == "openrouter")


def test_another_models_call_gets_the_placeholder_signature() -> None:
    made = Call("c1", "exec", {})
    turn = Message("assistant", "", "ollama", [made]), Message("tool", "", "", [made], "ok")
    (sent,) = body_for(Spec("gemini", "m"), *turn)["contents"][1]["parts"]
    assert sent["thoughtSignature"] == "skip_thought_signature_validator"


@pytest.mark.parametrize(
    ("flavor", "field"), [("openai", "reasoning_content"), ("ollama", "thinking")]
)
def test_the_reasoning_behind_a_call_goes_back(start: Start, flavor: str, field: str) -> None:
    server = start(flavor)
    thoughtful: Reply = replace(LS, reasoning="Look first.")
    server.script(thoughtful, reply("End."))
    with chatting(choice_for(server)) as chat:
        chat.replied(), chat.replied()
    assert server.requests[1]["messages"][2][field] == "Look first."

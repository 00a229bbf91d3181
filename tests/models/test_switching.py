"""One history under another provider, or with no tools."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import pytest

from rx.core import events as ev
from rx.models.choice import ModelChoice
from rx.models.connect import open_model
from tests.models.support import CLOUDS, WIRES, Chat, chatting, choice_for, model_on
from tests.support.command import Rx
from tests.support.native_wires import seal
from tests.support.server import ScriptedServer, Turn, call, calls, done, raw_call, reply

Start = Callable[..., ScriptedServer]
LS = call("exec", command="ls")
THOUGHTFUL = replace(calls(LS, raw_call("exec", "{}"), text="Looking."), reasoning="Private.")


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(WIRES, 2)))
def test_another_provider_gets_the_history_without_the_firsts_blocks(
    start: Start, first: str, second: str
) -> None:
    one, two = start(first), start(second)
    one.script(THOUGHTFUL, reply("Back."))
    two.script(LS)
    with chatting(choice_for(one)) as chat, open_model(choice_for(two), say=print) as other:
        chat.replied()
        for connection in (other, chat.connection):
            chat.connection = connection
            chat.add(replace(chat.state.settings, model=connection.spec))
            chat.replied()
    (heard,) = (body.decode() for body in two.bodies)
    assert all(text in heard for text in ("Looking.", "Output of c1.", "Output of c2."))
    assert not any(text in heard for text in ("Private.", seal("call"), "rs_"))
    assert b"Private." in one.bodies[1] or seal("call").encode() in one.bodies[1]


def test_a_request_with_no_tools_holds_earlier_calls_as_text(
    served: ScriptedServer, chat: Chat
) -> None:
    served.script(THOUGHTFUL, reply("A summary."))
    chat.replied()
    chat.add(replace(chat.state.settings, tools=[]), ev.MessageAdded("Sum up.", "user"))
    assert chat.replied().text == "A summary."
    heard = served.bodies[1].decode()
    assert all(text in heard for text in ('\\"command\\": \\"ls\\"', "Output of c2.", "Sum up."))
    assert not any(text in heard for text in ('"tools"', "Private.", "chema"))


@pytest.mark.parametrize(("flavor", "path"), [("anthropic", "/v1"), ("gemini", "/v1beta/openai")])
def test_a_goal_begun_on_a_compatible_endpoint_goes_on_natively(
    start: Start, flavor: str, path: str
) -> None:
    server = start(flavor)
    server.script(LS)
    recorded = {"provider": flavor, "name": "scripted", "base_url": server.root + path}
    with open_model(ModelChoice(), recorded=recorded, say=print) as connection:
        assert Chat(connection).replied().calls
    assert connection.spec["context_window"] == 32768


def test_a_goal_is_resumed_on_each_cloud_in_turn_and_replays(rx: Rx, start: Start) -> None:
    servers = [start(flavor, key=f"key-of-{name}") for flavor, name in CLOUDS.items()]
    rx.env |= {f"{name.upper()}_API_KEY": f"key-of-{name}" for name in CLOUDS.values()}
    command = ["run", "Count.", "--id", "g"]
    for steps, server in enumerate(servers, 1):
        server.script(replace(call("exec", command=f"echo step-$(({steps}))"), reasoning="Hmm."))
        where = ["-m", model_on(server), "--base-url", server.root]
        rx(*command, *where, "--max-steps", steps, expect=3)
        command = ["resume", "g"]
    servers[-1].script(done())
    rx(*command, "--max-steps", 9, expect=0)
    assert all(f"step-{n}".encode() in servers[-1].bodies[-1] for n in (1, 2, 3))
    assert (
        rx("replay", "g", "--request", 2, expect=0).stdout.strip() == servers[1].bodies[0].decode()
    )


@pytest.mark.parametrize("flavor", CLOUDS)
def test_signed_reasoning_stays_valid_across_compactions(rx: Rx, start: Start, flavor: str) -> None:
    steps = iter(range(30))

    def respond(request: ev.Json) -> Turn:
        if not request.get("tools"):
            return reply("A summary.")
        if (step := next(steps, None)) is None:
            return done()
        return replace(call("exec", command=f"seq {step} 300 # {'x ' * 200}"), reasoning="Hmm.")

    server = start(flavor)
    server.respond = respond
    where = ["-m", model_on(server), "--base-url", server.root]
    rx("Count up.", *where, "--context-window", 6000, expect=0)
    assert any(compaction["summary"] for compaction in rx.data("context.compacted"))
    assert rx.data("model.failed") == []

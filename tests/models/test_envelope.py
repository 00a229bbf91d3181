"""Envelope mode: its prompt, its schema and its guard against rambling."""

from collections.abc import Callable

import orjson
import pytest

from rx.core.events import Json, Status, ToolSpec
from rx.core.history import Call, Message
from rx.core.prompt import Request
from rx.models import envelope
from rx.models.connect import wire_body
from rx.models.spec import Spec
from tests.models.support import TOOLS, chatting, choice_for, tool
from tests.support.server import ScriptedServer, raw, reply
from tests.support.wires import ndjson, sse_delta

ALL = [*TOOLS, tool("read_file", "path"), tool("edit_file", "path", "old", "new")]


def body(tools: list[ToolSpec], *messages: Message) -> Json:
    spec = Spec("ollama", "m", tool_mode="envelope").as_json()
    request = Request(spec, "Be brief.", tools, (Message("user", "Go.", "user"), *messages))
    return dict(orjson.loads(wire_body(request)))


def step(name: str, status: Status = "ok", output: str = "", **args: object) -> list[Message]:
    call = Call("c1", name, args)
    return [Message("assistant", "", "ollama", [call]), Message("tool", output, "", [call], status)]


def test_the_prompt_describes_and_shows_only_the_offered_tools() -> None:
    prompt = body([tool("exec", "command"), tool("done")])["messages"][0]["content"]
    assert prompt.startswith("Be brief.")
    assert "- exec(command): The exec tool." in prompt
    assert '{"tool": "exec", "args": {"command": ' in prompt
    assert "_file" not in prompt


def test_with_no_tools_there_is_no_envelope() -> None:
    plain = body([])
    assert "format" not in plain
    assert [message["content"] for message in plain["messages"]] == ["Be brief.", "Go."]


READ = step("read_file", path="a")


@pytest.mark.parametrize(
    ("messages", "barred"),
    [
        ([], {"edit_file"}),
        (READ, set()),
        ([Message("user", "A file.", "attachment")], set()),
        (READ + step("done", "error"), {"done"}),
        (READ + step("edit_file", "error"), {"done", "edit_file"}),
        (READ + READ, {"read_file"}),
        (step("exec", output="1%") + step("exec", output="2%"), {"edit_file"}),
        ([*READ, *(m for n in range(3) for m in step("exec", "error", command=n))], set()),
        ([*READ, *step("exec", "error"), Message("user", "Stop there.", "user")], set()),
    ],
)
def test_the_schema_offers_only_sensible_actions(messages: list[Message], barred: set[str]) -> None:
    actions = body(ALL, *messages)["format"]["anyOf"]
    offered = {action["properties"]["tool"]["enum"][0] for action in actions}
    assert {spec["name"] for spec in ALL} - offered == barred


def test_a_tools_references_still_resolve_inside_the_schema() -> None:
    nested = tool("plan")
    nested["parameters"]["$defs"] = {"Step": {"type": "integer"}}
    nested["parameters"]["properties"]["step"] = {"$ref": "#/$defs/Step"}
    found = schema = envelope.action_schema([*TOOLS, nested], union=True)
    reference = schema["anyOf"][-1]["properties"]["args"]["properties"]["step"]["$ref"]
    for key in reference.split("/")[1:]:
        found = found[int(key) if key.isdigit() else key]
    assert found == {"type": "integer"}


@pytest.mark.parametrize("flavor", ["llamacpp", "ollama"])
def test_a_model_that_loops_is_cut_off(start: Callable[..., ScriptedServer], flavor: str) -> None:
    tokens = ['{"tool": "done", "args": {"summary": "', *[" and", " so", " on"] * 200]
    server = start(flavor, tools=False)
    frames = (
        ndjson({"message": {"content": token}}) if flavor == "ollama" else sse_delta(content=token)
        for token in tokens
    )
    server.script(raw(*frames), reply("Sorry."))
    with chatting(choice_for(server)) as chat:
        answer = chat.replied()
        assert (answer.cut_off, answer.text, answer.calls) == (True, "", [])
        assert len(chat.deltas) < 300
        assert chat.replied().text == "Sorry."

"""The scripted server is only worth having while it rejects what real servers reject."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from rx.core.events import Json
from tests.models.support import chatting, choice_for
from tests.support.server import ScriptedServer, reply

USER = {"role": "user", "content": "Go."}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "ok"}


def calling(arguments: str = "{}") -> Json:
    call = {"id": "a", "type": "function", "function": {"name": "exec", "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call]}


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ([calling(), RESULT], "duplicate ID"),
        ([RESULT], "result with no call"),
        ([{"role": "assistant", "content": ""}, USER], "empty assistant"),
        ([{"role": "robot", "content": "Hi."}], "bad role"),
        (
            [{"role": "assistant", "tool_calls": [{**calling()["tool_calls"][0], "id": "b"}]}],
            "unan",
        ),
        (
            [{"role": "assistant", "tool_calls": [{**calling("{")["tool_calls"][0], "id": "b"}]}],
            "JSON",
        ),
    ],
)
def test_a_bad_history_is_rejected_after_a_good_one(more: list[Json], reason: str) -> None:
    good = [USER, calling(), RESULT]
    with ScriptedServer() as server, httpx.Client(trust_env=False, verify=False) as client:
        server.respond = lambda request: reply("Hi.")
        bodies = ({"model": "m", "stream": True, "messages": m} for m in (good, good + more))
        answers = [client.post(f"{server.url}/chat/completions", json=body) for body in bodies]
    assert [answer.status_code for answer in answers] == [200, 400]
    assert reason in server.rejections[0]


def test_many_clients_are_served_at_once() -> None:
    def echo(goal: str) -> str:
        with chatting(choice_for(server), goal) as chat:
            return chat.replied().text

    goals = [f"Goal {n}" for n in range(20)]
    with ScriptedServer() as server, ThreadPoolExecutor(20) as pool:
        server.respond = lambda request: reply(request["messages"][-1]["content"])
        assert list(pool.map(echo, goals)) == goals

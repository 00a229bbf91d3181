"""Events over SSE and WebSocket: from any `seq`, with none missed or repeated."""

import json
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from tests.support.server import call, done, stall
from tests.support.serving import Served


def websocket(served, goal, query=""):
    address = f"ws://127.0.0.1:{served.port}/v1/goals/{goal}/events?{query}"
    return connect(address, additional_headers=served.headers, proxy=None, max_size=None)


def over_websocket(served, goal, after):
    with websocket(served, goal, f"after={after}") as connection:
        yield from map(json.loads, connection)


def over_sse(served, goal, after):
    return served.events(goal, after=after)


def test_listeners_that_keep_leaving_get_the_log_while_another_is_stalled(rx, server):
    # Far more than the sockets' buffers hold, so that the stalled client really is.
    large = [call("list_dir", path=f"{n}" + "x" * 400_000) for n in range(20)]
    server.script(*(call("exec", command=f"echo {n}") for n in range(30)), *large, done())

    def listen(seed):
        chance, heard = random.Random(seed), []
        while True:
            stream = chance.choice([over_sse, over_websocket])(served, goal, len(heard))
            heard += (news := list(islice(stream, wanted := chance.randint(1, 90))))
            stream.close()
            if len(news) < wanted:
                return heard

    with Served(rx, "--context-window", 10**8) as served, socket.socket() as stalled:
        goal = served.start("Count them")["id"]
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", served.port))
        head = f"Host: localhost\r\nAuthorization: Bearer {served.token}"
        stalled.sendall(f"GET /v1/goals/{goal}/events HTTP/1.1\r\n{head}\r\n\r\n".encode())
        with ThreadPoolExecutor(3) as pool:
            everything = list(pool.map(listen, range(3)))
        log = rx.events(goal)
        assert log[-1]["type"] == "run.stopped"
        assert all(heard == log for heard in everything)
        stalled.close()

        def reconnect(seq):
            headers = {"Last-Event-ID": str(seq)}
            return served.http.get(f"/v1/goals/{goal}/events?after=0", headers=headers)

        assert reconnect(len(log) - 1).text.startswith(f"id: {len(log)}\ndata: ")
        assert reconnect(len(log)).status_code == 204
        with pytest.raises(InvalidStatus, match="404"), websocket(served, "nothing"):
            pass


def test_a_stream_follows_through_a_resume_masks_secrets_and_says_when_the_server_stops(rx, server):
    secret = 'a "quoted" password'
    server.script(done(f"It is {secret}."), stall(done()))
    with Served(rx, env={"DB_PASSWORD": secret}) as served:
        goal = served.start("Tell me")["id"]
        last_seq = served.at_rest(goal)["last_seq"]
        told = json.dumps(list(served.events(goal)))
        assert "quoted" not in told
        assert "[secret:DB_PASSWORD]" in told
        stream = served.events(goal, after=last_seq - 1, follow=True)
        assert next(stream)["seq"] == last_seq
        with websocket(served, goal, f"after={last_seq}&follow=true") as connection:
            served.post(f"/v1/goals/{goal}/resume", message="More.")
            assert next(stream)["type"] == json.loads(connection.recv())["type"] == "goal.resumed"
            served.process.terminate()
            assert list(stream)[-1]["error"]["code"] == "stopping"
            with pytest.raises(ConnectionClosedError, match="1012"):
                list(connection)
    assert rx.json("ls")[0]["state"] == "running"

"""`rx bench speed`, against a scripted model."""

import json
import threading

from tests.support.server import raw, reply, with_usage


def test_clients_ask_at_once_and_no_prompt_starts_like_another(rx, server):
    together = threading.Barrier(3, timeout=30)

    def respond(request):
        together.wait()
        return with_usage(reply("Once upon a time."), 300, 5)

    server.script(reply("warm"))
    server.respond = respond
    (level,) = rx.json("bench", "speed", "--concurrency=3", "--requests=2", "--reply-tokens=9")
    assert (level["requests"], level["failed"], level["output_tokens"]) == (6, 0, 5)
    assert level["first_token_ms"]["p50"] <= level["latency_ms"]["p99"]
    assert len({request["messages"][0]["content"][:8] for request in server.requests}) == 7
    assert server.requests[-1]["max_tokens"] == 9


def test_a_server_with_no_usage_gets_estimates_and_a_notice(rx, server):
    event = json.dumps({"choices": [{"delta": {"content": "A story."}, "finish_reason": "stop"}]})
    server.respond = lambda request: raw(f"data: {event}\n\ndata: [DONE]\n\n")
    result = rx("bench", "speed", "--concurrency=1", "--requests=1", expect=0)
    assert "~" in result.stdout
    assert "reports no usage" in result.stderr

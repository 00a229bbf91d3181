import json
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.insight.family import SECRET, TEXT, family
from tests.insight.support import lines
from tests.support.server import call, done

__all__ = ["family"]


def export(rx, *flags):
    result = rx("trace", "export", *flags, expect=0)
    assert "with-marks" not in result.stdout
    return lines(result)


def calls_in(messages):
    return [call["function"]["name"] for m in messages for call in m.get("tool_calls", ())]


def origin(about):
    return about["goal"], about["run"]


def test_only_verified_runs_become_conversations(family):
    branch, attempt = export(family)
    assert [origin(branch), origin(attempt)] == [("best", "executor.1.2.1"), ("tried", "attempt-2")]
    messages = attempt["messages"]
    assert [m["role"] for m in messages] == [
        "system",
        "user",
        *["assistant", "tool"] * 2,
        "assistant",
    ]
    assert messages[1]["content"].startswith(TEXT)
    assert messages[4]["tool_calls"][0]["function"]["arguments"] == {
        "path": "x",
        "content": "right [secret:DB_PASSWORD]",
    }
    assert messages[5]["tool_call_id"] == messages[4]["tool_calls"][0]["id"]
    assert "write_file" in [tool["function"]["name"] for tool in attempt["tools"]]

    *_, inline, liked = export(family, "--labels", "user", "--inline-calls")
    assert (liked["goal"], liked["quality_from"]) == ("liked", "user")
    assert {key for message in inline["messages"] for key in message} == {"role", "content"}
    assert '<tool_call>\n{"name":"list_dir"' in inline["messages"][2]["content"]


def test_a_secret_stays_masked_once_the_environment_has_lost_it(rx, server, workspace):
    (workspace / "db.txt").write_text(SECRET)
    server.script(call("read_file", path="db.txt"), done())
    rx(f"log in with {SECRET}", "--check", "cat db.txt", env={"DB_PASSWORD": SECRET}, expect=0)
    for flags in [], ["--content"]:
        exported = rx("trace", "export", *flags, expect=0).stdout
        assert "log in with [secret:DB_PASSWORD]" in exported
        assert "with-marks" not in exported


def test_branches_attempts_and_forks_become_pairs_and_groups(family):
    pairs = export(family, "--format", "dpo")
    assert [(origin(pair["chosen_from"]), origin(pair["rejected_from"])) for pair in pairs] == [
        (("best", "executor.1.2.1"), ("best", "executor.1.1.1")),
        (("tried", "attempt-2"), ("tried", "main")),
        (("tried", "attempt-2"), ("twin", "attempt-2")),
    ]
    assert "Attempt 1 failed" not in json.dumps(pairs)
    parts = [calls_in(pairs[2][part]) for part in ("prompt", "chosen", "rejected")]
    assert parts == [["list_dir"], ["write_file", "done"], ["done"]]

    (group,) = export(family, "--format", "grpo", "--flow", "best-of")
    ranked = sorted(zip(group["rewards"], group["advantages"], group["rollouts"], strict=True))
    assert [round(advantage) for _, advantage, _ in ranked] == [-1, 1]
    assert "right" in json.dumps(ranked[1][2])


def test_copied_steps_and_rxs_own_replies_are_no_calls(family):
    rows = {row["flow"]: row for row in family.json("stats", "--by", "flow")}
    assert (rows["best-of"]["calls"], rows["none"]["calls"]) == (4, 7)
    assert (rows["none"]["checked"], rows["none"]["verified"]) == (2, 1)


@pytest.fixture
def collector():
    """It is busy at first, and takes only protobuf."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(
                (self.path, self.headers, self.rfile.read(int(self.headers["content-length"])))
            )
            is_json = "json" in self.headers["content-type"]
            self.send_response(415 if is_json else 200 if posts[1:] else 503)
            self.send_header("Retry-After", "0")
            self.end_headers()

        def log_message(self, *_): ...

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", posts
        server.shutdown()


def parsed(line):
    """OTLP's JSON differs from protobuf's own in writing IDs as hex."""
    for span in line["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = b64encode(bytes.fromhex(span[key])).decode()
    return ParseDict(line, ExportTraceServiceRequest())


def spans_in(request):
    return [span for resource in request.resource_spans for span in resource.scope_spans[0].spans]


def attributes(span):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}


def test_spans_follow_the_genai_conventions_in_a_file_and_on_the_wire(family, collector, tmp_path):
    family("trace", "export", "--format", "otlp", "-o", tmp_path / "spans", expect=0)
    text = (tmp_path / "spans").read_text()
    assert "right" not in text
    traces = [spans_in(parsed(json.loads(line))) for line in text.splitlines()]
    for root, *rest in traces:
        ids = {span.span_id for span in (root, *rest)}
        assert (root.name, len(root.trace_id), len(ids)) == ("invoke_agent rx", 16, len(rest) + 1)
        assert all(
            s.parent_span_id in ids and s.start_time_unix_nano <= s.end_time_unix_nano for s in rest
        )
    by_id = {span.span_id: span for span in traces[1]}
    (chat,) = (s for s in traces[1] if attributes(s).get("gen_ai.usage.input_tokens") == 100)
    assert (chat.name, by_id[chat.parent_span_id].name) == ("chat scripted", "attempt 2")
    assert attributes(chat)["gen_ai.usage.cache_read.input_tokens"] == 40

    address, posts = collector
    env = {"OTEL_EXPORTER_OTLP_HEADERS": "x-team=a%20b"}
    family(
        "trace", "export", "tried", "--to", address, "--protobuf", "--content", env=env, expect=0
    )
    path, headers, body = posts[1]
    sent = spans_in(ExportTraceServiceRequest.FromString(body))
    assert (path, headers["x-team"], [s.span_id for s in sent]) == (
        "/v1/traces",
        "a b",
        list(by_id),
    )
    assert (
        json.loads(attributes(sent[0])["gen_ai.input.messages"])[0]["parts"][0]["content"] == TEXT
    )
    assert (b"[secret:DB_PASSWORD]" in body, b"with-marks" in body) == (True, False)
    assert "add --protobuf" in family("trace", "export", "--to", address, expect=1).stderr

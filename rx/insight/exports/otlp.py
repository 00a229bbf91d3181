"""A goal as one OpenTelemetry trace, in OTLP's JSON form and under the GenAI conventions.

IDs follow from the log, so a goal that is exported twice is the same trace.
"""

import hashlib
from base64 import b64encode
from typing import Any
from urllib.parse import urlsplit

import orjson

from rx import __version__
from rx.core.errors import UsageError
from rx.core.events import Json
from rx.host.extras import how_to_add
from rx.insight.exports.text import Mask, masked
from rx.insight.facts import Cost
from rx.insight.spans import UNFINISHED, Span, Trace
from rx.insight.verdicts import MODEL, MODEL_LABELLED, quality_of

_INTERNAL, _CLIENT, _ERROR = 1, 3, 2
_PROVIDERS = {"gemini": "gcp.gemini"}  # where the conventions have another name
_COUNTS = {
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
    "cached_tokens": "gen_ai.usage.cache_read.input_tokens",
    "cache_write_tokens": "gen_ai.usage.cache_creation.input_tokens",
    "reasoning_tokens": "gen_ai.usage.reasoning.output_tokens",
    "joules": "rx.joules",
}


class Exporter:
    """Without `content`, no text of the goal's is in a span, as the conventions ask."""

    def __init__(self, cost: Cost, mask: Mask, *, content: bool) -> None:
        self._cost, self._mask, self._content = cost, mask, content

    def request(self, trace: Trace, state: str) -> Json:
        """An `ExportTraceServiceRequest`."""
        digest = hashlib.sha256(f"{trace.goal} {trace.sittings[0].start}".encode()).hexdigest()
        stages = {span.run: span for span in trace.spans if span.kind == "stage"}
        spans = [self._root(trace, state) | {"spanId": _id(digest, None)}]
        for span in trace.spans:
            parent = _id(digest, _holder(span, stages, trace))
            place = {"spanId": _id(digest, span), "parentSpanId": parent}
            spans.append(self._span(span, trace) | place)
        scope = {"name": "rx", "version": __version__}
        resource = self._attributes({"service.name": "rx", "service.version": __version__})
        listed = [{"traceId": digest[:32]} | span for span in spans]
        scoped = [{"scope": scope, "spans": listed}]
        return {"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": scoped}]}

    def _root(self, trace: Trace, state: str) -> Json:
        quality = quality_of(trace.verdicts)
        first = next((span.model[0] for span in trace.spans if span.kind == "model"), "rx")
        about = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.provider.name": _PROVIDERS.get(first, first),
            "gen_ai.agent.name": "rx",
            "gen_ai.conversation.id": trace.goal,
            "rx.state": state,
            "rx.flow": trace.flow or None,
            "rx.forked_from": trace.forked and trace.forked["parent"],
            "rx.quality": quality and float(quality.score),
            "rx.quality_from": quality and quality.label,
        }
        if self._content:
            about["gen_ai.input.messages"] = self._json([_turn("user", trace.text)])
            if trace.reason:
                answer = _turn("assistant", trace.summary) | {"finish_reason": trace.reason}
                about["gen_ai.output.messages"] = self._json([answer])
        start, end = trace.sittings[0].start, trace.sittings[-1].end
        fault = state if state in ("failed", "limit", "model_error", "crashed") else None
        events = [self._evaluation(verdict, end) for verdict in trace.judgements.values()]
        return self._body("invoke_agent rx", _INTERNAL, start, end, about, fault) | {
            "events": events
        }

    def _evaluation(self, verdict: Json, at: float) -> Json:
        about = {
            "gen_ai.evaluation.name": "quality",
            "gen_ai.evaluation.score.value": float(verdict["score"]),
            "gen_ai.evaluation.explanation": (self._content and verdict.get("note")) or None,
            "rx.quality_from": MODEL_LABELLED if verdict["by"] == MODEL else verdict["by"],
        }
        named = {"name": "gen_ai.evaluation.result", "timeUnixNano": _nanoseconds(at)}
        return named | {"attributes": self._attributes(about)}

    def _span(self, span: Span, trace: Trace) -> Json:
        about: Json = {"gen_ai.conversation.id": trace.goal, "rx.run": span.run}
        about |= {"rx.kind": span.kind, "rx.status": span.status, "rx.step": span.step}
        name, kind = f"{span.kind} {span.name}", _INTERNAL
        if span.kind in ("model", "judge"):
            name, kind, about = f"chat {span.model[1]}", _CLIENT, about | self._of_a_model(span)
        elif span.kind in ("tool", "check"):
            name, about = f"execute_tool {span.name}", about | self._of_a_tool(span)
        is_open = span.seconds is None
        end = trace.sittings[span.sitting].end if is_open else span.start + (span.seconds or 0)
        fault = None if span.status in ("ok", UNFINISHED) else span.result.get("kind", span.status)
        return self._body(name, kind, span.start, max(end, span.start), about, fault)

    def _of_a_model(self, span: Span) -> Json:
        (provider, model), reply = span.model, span.result
        server, first = urlsplit(span.asked.get("base_url") or ""), reply.get("first_token_ms")
        about = {name: span.usage.get(key) for key, name in _COUNTS.items()} | {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model,
            "gen_ai.request.seed": span.asked.get("seed"),
            "gen_ai.response.time_to_first_chunk": None if first is None else first / 1000,
            "server.address": server.hostname,
            "server.port": server.hostname and (server.port or (443, 80)[server.scheme == "http"]),
        }
        if span.usage and not span.lacks_usage:
            about["rx.cost_usd"] = self._cost(provider, model, span.usage)
        if span.kind == "model" and span.status == "ok":
            calls = reply.get("calls", ())
            ending = "length" if reply.get("cut_off") else "tool_call" if calls else "stop"
            about["gen_ai.response.finish_reasons"] = [ending]
            if self._content:
                turn: Json = _turn("assistant", reply.get("text", "")) | {"finish_reason": ending}
                for call in calls:
                    part = {"type": "tool_call", "name": call["name"], "arguments": call["args"]}
                    turn["parts"].append(part)
                about["gen_ai.output.messages"] = self._json([turn])
        return about

    def _of_a_tool(self, span: Span) -> Json:
        about = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": span.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": span.asked["call"],
        }
        if self._content:
            about["gen_ai.tool.call.arguments"] = self._json(span.asked["args"])
            about["gen_ai.tool.call.result"] = span.result.get("output")
        return about

    def _body(
        self, name: str, kind: int, start: float, end: float, about: Json, fault: str | None
    ) -> Json:
        return {
            "name": self._mask(name),
            "kind": kind,
            "startTimeUnixNano": _nanoseconds(start),
            "endTimeUnixNano": _nanoseconds(end),
            "attributes": self._attributes(about | {"error.type": fault}),
            "status": {"code": _ERROR} if fault else {},
        }

    def _attributes(self, about: Json) -> list[Json]:
        known = ((key, value) for key, value in about.items() if value is not None)
        return [{"key": key, "value": _any_value(masked(v, self._mask))} for key, v in known]

    def _json(self, value: object) -> str:
        return orjson.dumps(masked(value, self._mask)).decode()


def _holder(span: Span, stages: dict[str, Span], trace: Trace) -> Span | None:
    """The span's stage, or else its attempt."""
    if span.kind != "stage" and span.run in stages:
        return stages[span.run]
    if span.kind in ("attempt", "judge"):
        return None
    attempts = (s for s in reversed(trace.spans) if s.kind == "attempt" and s.seq <= span.seq)
    return next(attempts, None) if trace.has_attempts else None


def _turn(role: str, text: str) -> Json:
    return {"role": role, "parts": [{"type": "text", "content": text}] if text else []}


def _id(digest: str, span: Span | None) -> str:
    own = f"{span.kind} {span.seq}" if span else ""
    return hashlib.sha256(f"{digest} {own}".encode()).hexdigest()[:16]


def _nanoseconds(at: float) -> str:
    return str(round(at * 1000) * 1_000_000)


def _any_value(value: Any) -> Json:
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_any_value, value))}}
    if isinstance(value, int):
        return {"intValue": str(value)}
    return {"doubleValue" if isinstance(value, float) else "stringValue": value}


def as_protobuf(request: Json) -> bytes:
    """Several of these, one after another, are one request."""
    try:
        from google.protobuf.json_format import ParseDict
        from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
    except ImportError as error:
        raise UsageError(
            f"--protobuf needs the extra `otlp`. {how_to_add('otlp')}, "
            "or leave --protobuf out for JSON."
        ) from error
    request = orjson.loads(orjson.dumps(request))
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            # OTLP's JSON has these in hex, and protobuf's own in base64.
            span[key] = b64encode(bytes.fromhex(span[key])).decode()
    message = ParseDict(request, trace_service_pb2.ExportTraceServiceRequest())
    return bytes(message.SerializeToString())

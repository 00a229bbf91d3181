"""Sends spans to an OTLP address, over HTTP."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote, urlsplit

import orjson

from rx.core.errors import RxError, UsageError
from rx.core.events import Json
from rx.host.lean_httpx import httpx
from rx.host.network import open_transport
from rx.insight.exports.otlp import as_protobuf

_PATH = "/v1/traces"
_BATCH_BYTES = 2**20  # collectors take a few times that
_TIMEOUT_S, _WAITS_S = 30, (0.5, 2, 5)
_PASSING = (429, 502, 503, 504)
_HEADERS = ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS")


class Collector:
    def __init__(self, address: str, *, protobuf: bool) -> None:
        try:
            url = httpx.URL(address)
            is_valid = url.scheme in ("http", "https") and url.host and urlsplit(address).port != 0
        except (httpx.InvalidURL, ValueError):
            is_valid = False
        if not is_valid:
            raise UsageError("--to takes an OTLP/HTTP address, such as http://localhost:4318.")
        self._url = url.copy_with(path=_PATH) if url.path in ("", "/") else url
        self.origin, self._protobuf = f"{url.scheme}://{url.netloc.decode()}", protobuf
        form = "application/x-protobuf" if protobuf else "application/json"
        self._headers = _users_headers() | {"content-type": form}

    def send(self, requests: Iterable[Json]) -> None:
        transport = open_transport(self.origin)
        with httpx.Client(transport=transport, timeout=_TIMEOUT_S, trust_env=False) as client:
            for batch in _batches(requests):
                if self._protobuf:
                    self._post(client, b"".join(map(as_protobuf, batch)))
                else:
                    resources = [each for request in batch for each in request["resourceSpans"]]
                    self._post(client, orjson.dumps({"resourceSpans": resources}))

    def _post(self, client: httpx.Client, body: bytes) -> None:
        for wait_s in (*_WAITS_S, None):
            try:
                answer = client.post(self._url, content=body, headers=self._headers)
            except httpx.HTTPError as error:
                raise RxError(
                    f"Could not reach {self.origin} ({error}). Start the collector, and name "
                    "its HTTP port (usually 4318), or write a file with -o."
                ) from error
            if answer.status_code not in _PASSING or wait_s is None:
                break
            hint = answer.headers.get("retry-after", "")
            time.sleep(min(int(hint), _TIMEOUT_S) if hint.isdecimal() else wait_s)
        if not answer.is_success:
            way_on = "Check the address, and any key in OTEL_EXPORTER_OTLP_HEADERS."
            if answer.status_code == 415 and not self._protobuf:
                way_on = "It takes no JSON, so add --protobuf."
            said = " ".join(answer.text[:200].split())
            raise RxError(f"{self.origin} answered HTTP {answer.status_code}: {said}\n{way_on}")
        if rejected := self._rejected(answer.content):
            raise RxError(f"{self.origin} rejected {rejected} of the spans. See its own log.")

    def _rejected(self, body: bytes) -> int:
        with suppress(Exception):  # many collectors answer with something else, or nothing
            if not self._protobuf:
                return int(orjson.loads(body)["partialSuccess"]["rejectedSpans"])
            from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

            answer = trace_service_pb2.ExportTraceServiceResponse.FromString(body)
            return int(answer.partial_success.rejected_spans)
        return 0


def _batches(requests: Iterable[Json]) -> Iterator[list[Json]]:
    batch, size = list[Json](), 0
    for request in requests:
        (resource,) = request["resourceSpans"]
        (scoped,) = resource["scopeSpans"]
        part = list[Json]()
        for span in scoped["spans"]:
            if not part:
                scopes = [scoped | {"spans": part}]
                batch.append({"resourceSpans": [resource | {"scopeSpans": scopes}]})
            part.append(span)
            if (size := size + len(orjson.dumps(span))) > _BATCH_BYTES:
                yield batch
                batch, part, size = [], [], 0
    if batch:
        yield batch


def _users_headers() -> dict[str, str]:
    variable = next((name for name in _HEADERS if os.environ.get(name)), _HEADERS[-1])
    pairs = [pair.partition("=") for pair in os.environ.get(variable, "").split(",") if pair]
    headers = {name.strip().lower(): unquote(value.strip()) for name, _, value in pairs}
    if not all(
        text.isascii() and text.isprintable() and text for h in headers.items() for text in h
    ):
        raise UsageError(f"{variable} is not valid. Write it as NAME=VALUE,NAME=VALUE.")
    return headers

"""One server, over one connection that lasts between requests. No redirect is ever followed."""

import base64
import contextlib
import copy
import os
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any, Self

import httpcore

from rx import __version__
from rx.core.errors import UsageError
from rx.core.events import Json
from rx.host.environment import provider_keys
from rx.host.network import open_pool
from rx.models.addresses import Address, is_usual
from rx.models.cord import Cord
from rx.models.failures import Failure, from_response
from rx.models.http import FAULTS, Target, body_of, headers_of, target_of
from rx.models.providers import COMPATIBLE, Provider, provider_named
from rx.models.values import encode, parse
from rx.models.watchdog import Watchdog

CONNECT_TIMEOUT_S = 8.0
MAX_STREAM_BYTES = 256 << 20
_MAX_ERROR_BYTES = 64 << 10
_MAX_DOCUMENT_BYTES = 8 << 20
_LINGER_S = 1.0
_ALREADY_CLOSING_S = 0.25
_HANG_UPS = (httpcore.RemoteProtocolError, httpcore.ReadError, httpcore.WriteError)


def key_in(variable: str | None) -> str | None:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has. Set it again.")
    return key or None


class MissingKey(UsageError): ...


def require_key(provider: Provider, address: Address, variable: str | None) -> str | None:
    """Only a cloud at its own address is known to need one."""
    key = key_in(variable)
    if provider.hosted and variable and not key and is_usual(provider, address):
        raise MissingKey(f"{provider.name} needs a key. Set {variable}.")
    return key


class Stream:
    """The body of a response, as it arrives."""

    def __init__(self, response: httpcore.Response, watchdog: Watchdog) -> None:
        self._response, self._watchdog = response, watchdog
        self._chunks = body_of(response)

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        try:
            for chunk in self._chunks:
                if (size := size + len(chunk)) > MAX_STREAM_BYTES:
                    raise Failure("too_large", f"the stream passed {MAX_STREAM_BYTES >> 20} MiB")
                yield chunk
        except FAULTS as error:
            raise _translate(error) from error

    def read_rest(self, limit: int, timeout_s: float) -> bytes:
        """What is left, or as much of it as comes in time: a server may never end its body."""
        body = bytearray()
        with self._watchdog.limit(timeout_s, self._hang_up), contextlib.suppress(*FAULTS):
            while len(body) < limit and (chunk := next(self._chunks, None)) is not None:
                body += chunk
        return bytes(body[:limit])

    def _hang_up(self) -> None:
        with contextlib.suppress(OSError):
            connection = self._response.extensions["network_stream"].get_extra_info("socket")
            connection.shutdown(socket.SHUT_RDWR)


class Endpoint:
    def __init__(
        self, address: Address, key: str | None = None, provider: Provider | None = None
    ) -> None:
        """`provider` decides the headers; without one they are those of Chat Completions."""
        self.address, self.provider = address, provider or provider_named(COMPATIBLE)
        quirks = self.provider.quirks
        self._headers = {"User-Agent": f"rx/{__version__}", "Content-Type": "application/json"}
        login = address.login if ":" in address.login else f"{address.login}:"
        basic = base64.b64encode(login.encode()).decode() if address.login else ""
        if key and quirks.key_header.lower() == "authorization":
            self._headers["Authorization"] = f"Bearer {key}"
        elif key:
            self._headers[quirks.key_header] = key
        if basic:
            self._headers["Authorization"] = f"Basic {basic}"
        if quirks.api_version:
            self._headers["anthropic-version"] = quirks.api_version
        others = (os.environ.get(variable, "").strip() for variable in provider_keys())
        self.secrets = [key or "", basic, *address.secrets, *others]
        self._watchdog = Watchdog()
        self._targets: dict[str, Target] = {}
        self._pool: httpcore.ConnectionPool | None = open_pool(address.origin)
        self._is_used = False
        self._cord: Cord | None = None

    def another(self, cord: Cord) -> "Endpoint":
        """A further connection to the same server, which `cord` can cut."""
        other = copy.copy(self)
        other._watchdog, other._pool, other._is_used = Watchdog(), None, False
        other._cord = cord
        return other

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        pool, self._pool, self._is_used = self._pool, None, False
        if pool:
            pool.close()

    @contextlib.contextmanager
    def stream(self, url: str, body: bytes | None, silence_s: float | None) -> Iterator[Stream]:
        """POST `body`, or GET without one. Raises `Failure` unless the answer is a success."""
        try:
            response = self._send(url, body, silence_s)
            stream = Stream(response, self._watchdog)
            if is_success := 200 <= response.status < 300:
                yield stream
            # A connection serves again only once its response has been read to the end.
            rest = stream.read_rest(_MAX_ERROR_BYTES, _LINGER_S)
            response.close()
        except BaseException:
            # Hanging up is what makes a server stop generating. The pool goes too, because a
            # signal may have struck in the middle of its bookkeeping.
            self.close()
            raise
        if not is_success:
            raise from_response(response.status, headers_of(response), rest)

    def fetch(self, url: str, body: Json | None = None, *, timeout_s: float) -> Any:
        """A small JSON document."""
        deadline = time.monotonic() + timeout_s
        with self.stream(url, encode(body) if body else None, timeout_s) as stream:
            document = stream.read_rest(_MAX_DOCUMENT_BYTES, timeout_s)
        try:
            return parse(document)
        except ValueError:
            if time.monotonic() > deadline:
                raise Failure("timeout", "the server did not answer in time") from None
            raise from_response(200, {}, document[:_MAX_ERROR_BYTES]) from None

    def _send(self, url: str, body: bytes | None, silence_s: float | None) -> httpcore.Response:
        connect_s = min(silence_s or CONNECT_TIMEOUT_S, CONNECT_TIMEOUT_S)
        timeouts = {"connect": connect_s, "read": silence_s, "write": silence_s}
        self._pool = self._pool or open_pool(self.address.origin)
        if url not in self._targets:
            self._targets[url] = target_of(url)
        target = self._targets[url]
        length = [] if body is None else [("Content-Length", str(len(body)))]
        request = httpcore.Request(
            "GET" if body is None else "POST",
            target.url,
            headers=[("Host", target.host_header), *self._headers.items(), *length],
            content=body,
            extensions={"timeout": timeouts} | ({"trace": self._cord.trace} if self._cord else {}),
        )
        began = time.monotonic()
        try:
            response = self._pool.handle_request(request)
        except FAULTS as error:
            # llama-server may close a kept connection just as the next request is put on it.
            is_at_once = time.monotonic() - began < _ALREADY_CLOSING_S
            if self._is_used and is_at_once and isinstance(error, _HANG_UPS):
                self.close()
                return self._send(url, body, silence_s)
            raise _translate(error) from error
        self._is_used = True
        return response


def _translate(error: Exception) -> Failure:
    reason = str(error) or type(error).__name__
    origin: BaseException | None = error
    while origin and not isinstance(origin, ssl.SSLCertVerificationError):
        origin = origin.__cause__ or origin.__context__
    if isinstance(origin, ssl.SSLCertVerificationError):
        return Failure("certificate", f"its certificate is not trusted: {origin.verify_message}")
    match error:
        case httpcore.ProxyError():
            # A proxy answers 5xx for a server that it cannot reach.
            kind = "connection" if reason.startswith("5") else "proxy"
            return Failure(kind, f"the proxy answered {reason}")
        case httpcore.ConnectError() | httpcore.ConnectTimeout():
            return Failure("connection", reason)
        case httpcore.TimeoutException():
            return Failure("timeout", "the server did not answer in time")
    return Failure("stream", f"the connection broke: {reason}")

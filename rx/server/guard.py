"""What every request has to pass before a route sees it: its host, origin, token and size."""

import hmac
import ipaddress
import re
from codecs import BOM_UTF8
from collections.abc import Collection
from typing import NamedTuple

import orjson
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rx.server.errors import ApiError

MAX_BODY = 32 * 2**20
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")
# A browser can put no header on a link, an EventSource or a WebSocket.
_TOKEN_IN_QUERY = re.compile(r"/|/v1/goals/[^/]+/events")
_ALWAYS = [
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'"),
]


class Admission(NamedTuple):
    token: str
    names: Collection[str]  # beyond loopback's
    any_address: bool  # it listens beyond loopback. Unlike a name, an address can't be rebound


class Guard:
    def __init__(self, app: ASGIApp, admission: Admission) -> None:
        self._app, self._admission = app, admission

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = {name for name, _ in message["headers"]}
                more = [header for header in _ALWAYS if header[0] not in given]
                message["headers"] = [*message["headers"], *more]
            await send(message)

        try:
            self._admit(HTTPConnection(scope))
            if scope.get("method") == "POST":
                receive = await _with_checked_body(scope, receive)
        except ApiError as refusal:
            return await refusal.response()(scope, receive, send_guarded)
        return await self._app(scope, receive, send_guarded)

    def _admit(self, request: HTTPConnection) -> None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if not self._is_ours(host):
            raise ApiError(
                403,
                f"This server does not answer to the host {host!r:.100}. "
                "If that is its name, start it with --allow-host NAME.",
                "host_not_allowed",
            )
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            message = f"A page from {origin!r:.100} may not use this server. Open the server's own."
            raise ApiError(403, message, "origin_not_allowed")
        request.state.is_authorised = self._has_token(request)
        # The page holds no data. Without a token it is the body of a 401, and asks for one.
        is_open = request.scope["type"] == "http" and request.scope["path"] in ("/health", "/")
        if not (request.state.is_authorised or (is_open and request.scope["method"] != "POST")):
            raise ApiError(
                401,
                "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, with the "
                "server's RX_SERVE_TOKEN or the one that it printed.",
                "invalid_api_key",
                headers={"WWW-Authenticate": "Bearer"},
            )

    def _is_ours(self, host: str) -> bool:
        if not (found := _HOST.fullmatch(host)):
            return False
        name = found[1] or found[2].removesuffix(".")
        if name == "localhost" or name in self._admission.names:
            return True
        try:
            return ipaddress.ip_address(name).is_loopback or self._admission.any_address
        except ValueError:
            return False

    def _has_token(self, request: HTTPConnection) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            in_query = _TOKEN_IN_QUERY.fullmatch(request.scope["path"])
            given = request.query_params.get("token", "") if in_query else ""
        return hmac.compare_digest(given.strip().encode(), self._admission.token.encode())


async def _with_checked_body(scope: Scope, receive: Receive) -> Receive:
    """Every body is JSON, whatever its label: `curl -d` gives it another."""
    too_large = ApiError(413, "The body is over 32 MB. Send less.", "body_too_large")
    length = HTTPConnection(scope).headers.get("content-length", "")
    if length.isdigit() and int(length) > MAX_BODY:
        raise too_large
    body, more = bytearray(), True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ApiError(400, "The body was cut off. Send it again.")
        body += message.get("body", b"")
        more = bool(message.get("more_body"))
        if len(body) > MAX_BODY:
            raise too_large
    whole = bytes(body).removeprefix(BOM_UTF8)
    _require_json(whole)
    others = (header for header in scope["headers"] if header[0] != b"content-type")
    scope["headers"] = [*others, (b"content-type", b"application/json")]
    unread = [{"type": "http.request", "body": whole}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


def _require_json(body: bytes) -> None:
    """Python's own parser takes NaN and half characters, which nothing could then store."""
    try:
        orjson.dumps(orjson.loads(body or b"{}"))
    except orjson.JSONDecodeError as error:
        message = f"The body is not JSON in UTF-8: {error}."
        raise ApiError(400, message, "invalid_json") from error
    except orjson.JSONEncodeError as error:
        message = "The body is nested more than 250 deep. Flatten it."
        raise ApiError(400, message, "invalid_json") from error

"""A model server on loopback that answers from a script, and is as strict as the real ones.

with ScriptedServer() as server:
    server.script(call("exec", command="ls"), done())
    run_something(base_url=server.url)
    assert not server.rejections
"""

import contextlib
import itertools
import json
import re
import select
import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, Self

import orjson

from tests.support import native_strictness, native_wires, wires
from tests.support.strictness import Inspector, Rejected
from tests.support.turns import (
    Answer,
    HttpError,
    Json,
    Raw,
    Reply,
    Turn,
    call,
    calls,
    cut_off,
    done,
    dropped,
    http_error,
    raw,
    raw_call,
    refused,
    reply,
    stall,
    stream_error,
    with_usage,
)

__all__ = [
    "MODEL",
    "ScriptedServer",
    "Turn",
    "call",
    "calls",
    "cut_off",
    "done",
    "dropped",
    "http_error",
    "raw",
    "raw_call",
    "refused",
    "reply",
    "stall",
    "stream_error",
    "with_usage",
]

MODEL = "scripted"
Flavor = Literal["openai", "llamacpp", "ollama", "responses", "anthropic", "gemini"]
_ROUTES = {
    "chat": r"/v1/chat/completions",
    "ollama": r"/api/chat",
    "responses": r"/v1/responses",
    "messages": r"/v1/messages",
    "gemini": r"/v1(beta)?/models/[^/]+:streamGenerateContent",
}
_RENDERERS = {
    "chat": wires.chat_completions,
    "ollama": wires.ollama_chat,
    "responses": native_wires.responses,
    "messages": native_wires.messages,
    "gemini": native_wires.gemini,
}
_NATIVE_CHECKS = {
    "responses": native_strictness.check_responses,
    "messages": native_strictness.check_messages,
    "gemini": native_strictness.check_gemini,
}
_IMAGE = re.compile(rb'"(image_url|images|media_type|inlineData)":')


class Visit(NamedTuple):
    """One HTTP request of any kind. Header names are in lower case."""

    method: str
    path: str
    headers: dict[str, str]


class ScriptedServer:
    """`flavor` says how it describes itself; `openai` is any compatible server. Every flavor
    speaks every wire, but for Ollama's. With `tools=False` its model has no tool calls: most then
    refuse them, and llama-server drops them silently. With `vision=False` it refuses images.
    """

    def __init__(
        self,
        flavor: Flavor = "openai",
        *,
        tools: bool = True,
        vision: bool = True,
        window: int = 32768,
        key: str | None = None,
        alternating: bool = False,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
        keep_bodies: bool = True,
    ) -> None:
        self.flavor, self.tools, self.key, self.alternating = flavor, tools, key, alternating
        self.vision = vision
        self.respond: Callable[[Json], Turn] | None = None  # answers once the script is used up
        self.pages: dict[str, Json | Answer] = _pages(flavor, tools, vision, window)
        self.bodies: list[bytes] = []
        self.rejections: list[str] = []
        self.visits: list[Visit] = []
        self.connections = 0
        self.stalled, self.abandoned = threading.Event(), threading.Event()
        self._released = threading.Event()
        self._turns: deque[Turn] = deque()
        self._parsed: list[Json] = []
        self._ids = itertools.count(1)
        self._clients: set[socket.socket] = set()
        self._tls, self._keep_bodies, self._closed = tls, keep_bodies, False
        self._listener = socket.create_server(("127.0.0.1", port), backlog=256)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self.port: int = self._listener.getsockname()[1]
        self.root = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.url = f"{self.root}/v1beta" if flavor == "gemini" else f"{self.root}/v1"

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # Closing a listener does not wake its accept() on every platform; a connection does.
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._acceptor.join()
        self._listener.close()
        self.hang_up()

    def hang_up(self) -> None:
        """Close every open connection, as a server does with those that lie idle."""
        for client in list(self._clients):
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def script(self, *turns: Turn) -> None:
        self._turns.extend(turns)

    def release(self) -> None:
        """Let stalled replies finish."""
        self._released.set()

    @property
    def turns_left(self) -> int:
        return len(self._turns)

    @property
    def requests(self) -> list[Json]:
        """The chat requests so far. Parsed on demand: a long run's would fill the memory."""
        self._parsed += [orjson.loads(body) for body in self.bodies[len(self._parsed) :]]
        return self._parsed

    def _accept(self) -> None:
        while True:
            client, _ = self._listener.accept()
            if self._closed:
                client.close()
                return
            self.connections += 1
            self._clients.add(client)
            threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        inspector = Inspector()
        try:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                self._clients.discard(client)
                client = self._tls.wrap_socket(client, server_side=True)
                self._clients.add(client)
            with client.makefile("rb") as stream:
                while start := stream.readline().decode("latin-1").split():
                    headers = {}
                    while line := stream.readline().decode("latin-1").strip():
                        name, _, value = line.partition(":")
                        headers[name.lower()] = value.strip()
                    length = int(headers.get("content-length", 0))
                    body = stream.read(length)
                    if len(start) < 3 or len(body) < length:
                        return  # the client died while it was sending
                    self._answer(client, Visit(start[0], start[1], headers), body, inspector)
        except OSError:
            pass  # a client may leave at any moment
        finally:
            self._clients.discard(client)
            client.close()

    def _answer(
        self, client: socket.socket, visit: Visit, body: bytes, inspector: Inspector
    ) -> None:
        self.visits.append(visit)
        path = visit.path.removeprefix("http://" + visit.headers.get("host", "")).partition("?")[0]
        ollama = path.startswith("/api/")
        request: Json = {}
        answer: Json | Answer
        wire = next((name for name, route in _ROUTES.items() if re.fullmatch(route, path)), "")
        if self.key and not self._has_key(visit, wire):
            answer = http_error(401, "Invalid API key.")
        elif wire == "messages" and "anthropic-version" not in visit.headers:
            answer = self._reject("anthropic-version: header is required")
        elif wire == "gemini" and "alt=sse" not in visit.path:
            answer = self._reject("this server streams only with alt=sse")
        elif wire and (self.flavor == "ollama" or not ollama):
            request, answer = self._take_turn(body, inspector, wire)
        else:
            answer = self.pages.get(path, http_error(404, f"No such route: {path}"))
        match answer:
            case HttpError(status, str(message), headers):
                error = _error("ollama" if ollama else wire, status, message)
                _send_whole(client, HttpError(status, error, headers))
            case HttpError():
                _send_whole(client, answer)
            case dict():
                _send_whole(client, HttpError(200, answer))
            case Raw(chunks, content_type):
                usual = "application/x-ndjson" if ollama else "text/event-stream"
                client.sendall(_stream_head(content_type or usual))
                for chunk in chunks:
                    client.sendall(_chunked([chunk]))
                client.sendall(_LAST_CHUNK)
            case Reply():
                self._stream(client, answer, request, len(body), wire or "chat")

    def _has_key(self, visit: Visit, wire: str) -> bool:
        if "gemini" in (wire, self.flavor):
            return visit.headers.get("x-goog-api-key") == self.key
        return visit.headers.get("authorization") == f"Bearer {self.key}"

    def _take_turn(self, body: bytes, inspector: Inspector, wire: str) -> tuple[Json, Answer]:
        try:
            request = orjson.loads(body)
            if self._keep_bodies:
                self.bodies.append(body)
            if wire in _NATIVE_CHECKS:
                _NATIVE_CHECKS[wire](request)
            else:
                inspector.check(request, ollama=wire == "ollama", alternating=self.alternating)
        except (Rejected, ValueError) as error:
            return {}, self._reject(str(error))
        except (AttributeError, LookupError, TypeError) as error:
            return {}, self._reject(f"the request has the wrong shape: {error!r}")
        if not self.vision and _IMAGE.search(body):
            return request, http_error(400, "This model does not support image input.")
        if request.get("tools") and not self.tools:
            if self.flavor == "llamacpp":
                return request, reply("I have no tools.")
            return request, http_error(400, f"{request.get('model', MODEL)} does not support tools")
        turn: Turn | None
        try:
            turn = self._turns.popleft()
        except IndexError:
            turn = self.respond
        try:
            while callable(turn):
                turn = turn(request)
        except Exception as error:
            return request, self._reject(f"a scripted turn raised {error!r}")
        return request, turn or self._reject("the script has no turn left")

    def _reject(self, reason: str) -> HttpError:
        self.rejections.append(reason)
        return http_error(400, reason)

    def _stream(
        self, client: socket.socket, turn: Reply, request: Json, size: int, wire: str
    ) -> None:
        if _has_schema(request):
            turn = wires.as_envelope(turn)
        content_type, body, ending = _RENDERERS[wire](turn, request, size, self._ids)
        head, tail = _stream_head(content_type) + _chunked(body), _chunked(ending) + _LAST_CHUNK
        if turn.ending not in ("dropped", "stalled"):
            client.sendall(head + tail)
            return
        client.sendall(head)
        if turn.ending == "dropped":
            raise ConnectionAbortedError
        self.stalled.set()
        while not self._released.is_set():
            if select.select([client], [], [], 0.02)[0]:
                self.abandoned.set()
                raise ConnectionAbortedError
        client.sendall(tail)


def _has_schema(request: Json) -> bool:
    holders = [
        request,
        *(request.get(k, {}) for k in ("text", "output_config", "generationConfig")),
    ]
    return any(
        holder.keys() & {"format", "response_format", "responseJsonSchema", "grammar"}
        for holder in holders
    )


def _error(wire: str, status: int, message: str) -> Json:
    if wire == "messages":
        kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        return {
            "type": "error",
            "error": {"type": kinds.get(status, "api_error"), "message": message},
        }
    return {"error": message if wire == "ollama" else {"message": message, "code": status}}


def _pages(flavor: Flavor, tools: bool, vision: bool, window: int) -> dict[str, Json | Answer]:
    owner = {"llamacpp": "llamacpp", "ollama": "library"}.get(flavor, "scripted")
    listed = {"id": MODEL, "object": "model", "owned_by": owner}
    pages: dict[str, Json | Answer] = {"/v1/models": {"object": "list", "data": [listed]}}
    if flavor == "llamacpp":
        pages["/health"] = {"status": "ok"}
        pages["/props"] = {
            "default_generation_settings": {"n_ctx": window},
            "chat_template_caps": {"supports_tools": tools, "supports_tool_calls": tools},
            "modalities": {"vision": vision},
        }
    if flavor == "ollama":
        pages["/api/tags"] = {"models": [{"name": MODEL, "model": MODEL}]}
        pages["/api/ps"] = {"models": []}
        pages["/api/show"] = {
            "capabilities": ["completion", *["tools"] * tools, *["vision"] * vision],
            "model_info": {"general.architecture": "llama", "llama.context_length": window},
        }
    if flavor == "anthropic":
        model = {"id": MODEL, "type": "model", "display_name": "Scripted", "lifecycle": "active"}
        model |= {"created_at": "2026-01-01T00:00:00Z"}
        model |= {"max_input_tokens": window, "max_tokens": 8192}
        pages = {"/v1/models": {"data": [model], "has_more": False}, f"/v1/models/{MODEL}": model}
    if flavor == "gemini":
        model = {"name": f"models/{MODEL}", "supportedGenerationMethods": ["generateContent"]}
        model |= {"inputTokenLimit": window, "outputTokenLimit": 8192, "thinking": True}
        pages = {"/v1beta/models": {"models": [model]}, f"/v1beta/models/{MODEL}": model}
    return pages


_LAST_CHUNK = b"0\r\n\r\n"


def _stream_head(content_type: str) -> bytes:
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head.encode()


def _chunked(chunks: Iterable[bytes]) -> bytes:
    return b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in chunks if chunk)


def _send_whole(client: socket.socket, answer: HttpError) -> None:
    body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
    content_type = "text/html" if body.startswith(b"<") else "application/json"
    headers = {"Content-Type": content_type, "Content-Length": len(body), **answer.headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    client.sendall(f"HTTP/1.1 {answer.status} Scripted\r\n{lines}\r\n".encode() + body)

"""A model server on loopback that answers from a script, and is as strict as the real ones.

with ScriptedServer() as server:
    server.script(call("exec", command="ls"), done())
    run_something(base_url=server.url)
    assert not server.rejections
"""

import contextlib
import itertools
import json
import select
import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, Self

import orjson

from tests.support import wires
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
    "reply",
    "stall",
    "stream_error",
    "with_usage",
]

MODEL = "scripted"
Flavor = Literal["openai", "llamacpp", "ollama"]


class Visit(NamedTuple):
    """One HTTP request of any kind. Header names are in lower case."""

    method: str
    path: str
    headers: dict[str, str]


class ScriptedServer:
    """`flavor` says which server it acts as. With `tools=False` its model has no tool calls:
    Ollama then refuses them, and llama-server drops them silently.
    """

    def __init__(
        self,
        flavor: Flavor = "openai",
        *,
        tools: bool = True,
        window: int = 32768,
        key: str | None = None,
        alternating: bool = False,
        port: int = 0,
        tls: ssl.SSLContext | None = None,
        keep_bodies: bool = True,
    ) -> None:
        self.flavor, self.tools, self.key, self.alternating = flavor, tools, key, alternating
        self.respond: Callable[[Json], Turn] | None = None  # answers once the script is used up
        self.pages: dict[str, Json | Answer] = _pages(flavor, tools, window)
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
        self.url = f"{self.root}/v1"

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
        if self.key and visit.headers.get("authorization") != f"Bearer {self.key}":
            answer = http_error(401, "Invalid API key.")
        elif path == "/v1/chat/completions" or (path == "/api/chat" and self.flavor == "ollama"):
            request, answer = self._take_turn(body, inspector, ollama)
        else:
            answer = self.pages.get(path, http_error(404, f"No such route: {path}"))
        match answer:
            case HttpError(status, str(message), headers):
                error = {"error": message if ollama else {"message": message, "code": status}}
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
                self._stream(client, answer, request, len(body), ollama)

    def _take_turn(self, body: bytes, inspector: Inspector, ollama: bool) -> tuple[Json, Answer]:
        try:
            request = orjson.loads(body)
            if self._keep_bodies:
                self.bodies.append(body)
            inspector.check(request, ollama=ollama, alternating=self.alternating)
        except (Rejected, orjson.JSONDecodeError) as error:
            return {}, self._reject(str(error))
        if request.get("tools") and not self.tools:
            if self.flavor == "llamacpp":
                return request, reply("I have no tools.")
            return request, http_error(400, f"{request['model']} does not support tools")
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
        self, client: socket.socket, turn: Reply, request: Json, size: int, ollama: bool
    ) -> None:
        if request.get("format") or request.get("response_format"):
            turn = wires.as_envelope(turn)
        render = wires.ollama_chat if ollama else wires.chat_completions
        content_type, body, ending = render(turn, request, size, self._ids)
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


def _pages(flavor: Flavor, tools: bool, window: int) -> dict[str, Json | Answer]:
    owner = {"openai": "scripted", "llamacpp": "llamacpp", "ollama": "library"}[flavor]
    listed = {"id": MODEL, "object": "model", "owned_by": owner}
    pages: dict[str, Json | Answer] = {"/v1/models": {"object": "list", "data": [listed]}}
    if flavor == "llamacpp":
        pages["/health"] = {"status": "ok"}
        pages["/props"] = {
            "default_generation_settings": {"n_ctx": window},
            "chat_template_caps": {"supports_tools": tools, "supports_tool_calls": tools},
        }
    if flavor == "ollama":
        pages["/api/tags"] = {"models": [{"name": MODEL, "model": MODEL}]}
        pages["/api/ps"] = {"models": []}
        pages["/api/show"] = {
            "capabilities": ["completion", "tools"] if tools else ["completion"],
            "model_info": {"general.architecture": "llama", "llama.context_length": window},
        }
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

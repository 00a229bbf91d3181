"""The `mcp` package's two transports, set up from a server's table and watched for trouble."""

import os
import ssl
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from rx.core.events import Json
from rx.host.environment import user_environment
from rx.host.proxies import proxy_for

_KEPT_BYTES = 32_000  # far more than is shown, so that no secret is cut before it is masked
_CONNECT_S = 30

Streams = tuple[Any, Any]


class Signs:
    """What a server has shown besides its messages."""

    def __init__(self) -> None:
        self.has_hung_up = False
        self.status: int | None = None  # of the latest POST
        self._said = b""
        self._listener: threading.Thread | None = None

    @property
    def was_taken(self) -> bool:
        return self.status is not None and self.status < 300

    def listen(self) -> int:
        """A descriptor for standard error, of which the end is kept."""
        reader, writer = os.pipe()

        def keep() -> None:
            with open(reader, "rb", buffering=0) as pipe:
                while data := pipe.read(1 << 16):
                    self.hear(data)

        self._listener = threading.Thread(target=keep, name="rx-mcp-stderr", daemon=True)
        self._listener.start()
        return writer

    def hear(self, data: bytes) -> None:
        self._said = (self._said + data)[-_KEPT_BYTES:]

    def forget(self) -> None:
        self._said, self.status = b"", None

    def said(self, *, is_over: bool) -> str:
        if is_over and self._listener:
            self._listener.join(0.2)
        return self._said.decode(errors="replace")


@asynccontextmanager
async def transport_to(
    reach: Json, variables: dict[str, str], signs: Signs
) -> AsyncIterator[Streams]:
    opening = _over_http if "url" in reach else _over_stdio
    async with opening(reach, variables, signs) as streams:
        yield streams


@asynccontextmanager
async def _over_stdio(
    reach: Json, variables: dict[str, str], signs: Signs
) -> AsyncIterator[Streams]:
    server = StdioServerParameters(
        command=os.path.expanduser(reach["command"]),
        args=reach.get("args", []),
        # This process has a command's environment: no secrets, and the goal's mark.
        env=user_environment() | variables | reach.get("env", {}),
        cwd=os.path.expanduser(reach.get("cwd", ".")),
    )
    passed_on, messages = anyio.create_memory_object_stream[SessionMessage]()

    async def pass_on(received: AsyncIterator[SessionMessage | Exception]) -> None:
        """The package tells of a server's end only by failing the next request."""
        with passed_on, suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            async for message in received:
                if isinstance(message, SessionMessage):
                    await passed_on.send(message)
                elif isinstance(message, ValidationError):
                    signs.hear(f"{message.errors()[0]['input']}\n".encode(errors="replace"))
            signs.has_hung_up = True

    with open(signs.listen(), "w") as errors:
        async with (
            stdio_client(server, errors) as (received, sent),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(pass_on, received)
            yield messages, sent
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def _over_http(
    reach: Json, variables: dict[str, str], signs: Signs
) -> AsyncIterator[Streams]:
    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            signs.status = response.status_code

    headers = dict(reach.get("headers", {}))
    if "key_env" in reach:
        headers["Authorization"] = f"Bearer {variables[reach['key_env']].strip()}"
    async with (
        httpx2.AsyncClient(
            headers=headers,
            timeout=httpx2.Timeout(None, connect=_CONNECT_S),  # the worker keeps a call's time
            event_hooks={"response": [note]},
            transport=_way_to(reach["url"]),
        ) as http,
        streamable_http_client(
            reach["url"], http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def _way_to(url: str) -> httpx2.AsyncHTTPTransport:
    """Through the same proxies, and trusting the same authorities, as a model's server."""
    address = urlsplit(url)
    proxy = proxy_for(f"{address.scheme}://{address.netloc.rpartition('@')[2]}")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if address.scheme == "https":
        from rx.host.network import trusting_context

        context = trusting_context()
    return httpx2.AsyncHTTPTransport(verify=context, proxy=proxy)

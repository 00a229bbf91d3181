"""Opens the port, and runs the server until a signal ends it. Goals go on without it."""

import errno
import logging
import os
import signal
import socket
from collections.abc import Callable

import uvicorn

from rx.core.errors import UsageError
from rx.server.app import create_app
from rx.server.context import Context
from rx.server.guard import Admission

_GRACE_S = 3


def open_port(host: str, port: int) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such address"
        flag = "--port" if number in (errno.EADDRINUSE, errno.EACCES) else "--host"
        raise UsageError(
            f"Could not listen on {host}, port {port}: {cause}. Choose another {flag}."
        ) from error
    # Connections inherit it. asyncio sets it only on sockets that name their protocol.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, context: Context, ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._context, self._ready = context, ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready()
        self._context.office.dispatcher.begin()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._context.office.dispatcher.close()
        self._context.feed.close()  # else each open stream would be waited for
        await super().shutdown(sockets)


class _Notices(logging.Handler):
    """One line for a fault, in place of a traceback."""

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__(logging.ERROR)
        self._say = say

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        if isinstance(error, Exception):
            self._say(f"A request failed: {error!r:.300}. RX_DEBUG=1 shows where.")


def serve(
    listener: socket.socket, context: Context, admission: Admission, ready: Callable[[], None]
) -> None:
    if os.environ.get("RX_DEBUG") != "1":
        logging.getLogger("uvicorn").addHandler(_Notices(context.say))
    config = uvicorn.Config(
        create_app(context, admission),
        loop="asyncio",
        http="h11",
        ws="websockets-sansio",
        ws_max_size=2**16,  # a client has nothing to send
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        access_log=False,  # an address may hold the token
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than a client's, which would else meet a closing socket
        timeout_graceful_shutdown=_GRACE_S,
    )
    server = _Server(config, context, ready)
    # uvicorn raises the signal again once it has shut down, for the handler before its own.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, frame: setattr(server, "should_exit", True))
    try:
        server.run([listener])
    finally:
        context.close()

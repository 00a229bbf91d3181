"""Ends a request from another thread, even while its server has not begun to answer."""

import contextlib
import socket
from typing import Any

from rx.models.failures import Failure

_CONNECTED = ("connect_tcp.complete", "start_tls.complete")


class Cord:
    """Belongs to one connection, which is of no more use once the cord is cut."""

    def __init__(self) -> None:
        self.is_cut = False
        self._socket: socket.socket | None = None

    def cut(self) -> None:
        self.is_cut = True
        if self._socket:
            # Not a TLS socket's own method, which would take its state from under the reader.
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def trace(self, event: str, details: dict[str, Any]) -> None:
        """httpcore's hook: the only way to the socket before there is a response."""
        if event.endswith(_CONNECTED):
            self._socket = details["return_value"].get_extra_info("socket")
        elif self.is_cut and event.endswith("send_request_headers.started"):
            raise Failure("stream", "the request was cancelled")

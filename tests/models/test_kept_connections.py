import socket
import threading

import pytest

from rx.models import endpoint
from rx.models.addresses import parse_address
from rx.models.failures import Failure

ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


def serve(listener, answers_by_connection):
    """Each connection gives so many answers, and hangs up on the request after them."""
    for answers in answers_by_connection:
        with listener.accept()[0] as connection:
            for _ in range(answers):
                connection.recv(65536)
                connection.sendall(ANSWER)
            connection.recv(65536)


def test_a_kept_connection_that_closes_is_replaced_once(monkeypatch):
    monkeypatch.setattr(endpoint, "_ALREADY_CLOSING_S", 60)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener, [1, 1, 0]), daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with endpoint.Endpoint(parse_address(url)) as server:
            assert [server.fetch(url, timeout_s=30) for _ in range(2)] == [{}, {}]
            with pytest.raises(Failure, match="stream"):
                server.fetch(url, timeout_s=30)

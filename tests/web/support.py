"""A web server on loopback, which is also a proxy that answers for every host itself."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def page(body, kind="text/html", status=200, **headers):
    """`body` may be an iterator of bytes, which is sent as it comes."""

    def answer(visit):
        data = body.encode() if isinstance(body, str) else body
        visit.send_response(status)
        sized = {"Content-Length": len(data)} if isinstance(data, bytes) else {}
        for name, value in ({"Content-Type": kind} | sized | headers).items():
            visit.send_header(name.replace("_", "-"), value)
        visit.end_headers()
        for piece in [data] if sized else data:
            visit.wfile.write(piece)

    return answer


def redirect(location, **headers):
    return page("", status=302, Location=location, **headers)


def drip(start, more):
    """Raw bytes, and then a few more every moment until the client has gone."""

    def answer(visit):
        try:
            visit.wfile.write(start)
            while not visit.server.closed.wait(0.05):
                visit.wfile.write(more)
        finally:
            visit.server.abandoned.set()

    return answer


class Site(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Visit)
        self.pages, self.visits, self.tunnels, self.tls = {}, [], [], tls
        self.closed, self.abandoned = threading.Event(), threading.Event()
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def finish_request(self, request, address):
        with suppress(OSError):
            if self.tls and request.recv(1, socket.MSG_PEEK) == b"\x16":  # a TLS handshake
                with self.tls.wrap_socket(request, server_side=True) as secured:
                    _Visit(secured, address, self)
            else:
                _Visit(request, address, self)


class _Visit(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.visits.append(self)
        self.server.pages.get(urlsplit(self.path).path, page("Not here.", status=404))(self)

    do_POST = do_GET

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.server.finish_request(self.connection, self.client_address)

    def log_message(self, *_):
        pass

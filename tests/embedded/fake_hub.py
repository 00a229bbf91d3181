"""As much of the Hugging Face hub as a download needs, on loopback."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c0ffee" + "0" * 34


class FakeHub(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos: dict[str, dict[str, bytes]] = {}
        self.status_for_unknown = 403
        self.requests: list[str] = []
        self.downloads: list[tuple[str, int]] = []
        """Each file that was sent, with the offset from which it was asked for."""
        self.corrupt = False
        self.stall_after: int | None = None
        self.release = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    server: FakeHub

    def do_GET(self) -> None:
        hub = self.server
        hub.requests.append(self.path)
        path = self.path.partition("?")[0]
        repo, _, name = path.removeprefix("/api/models")[1:].partition(f"/resolve/{COMMIT}/")
        if repo not in hub.repos:
            self._answer(hub.status_for_unknown, b"{}")
        elif name:
            self._send_file(name, hub.repos[repo][name])
        else:
            siblings = [{"rfilename": name} for name in hub.repos[repo]]
            self._answer(
                200, json.dumps({"id": repo, "sha": COMMIT, "siblings": siblings}).encode()
            )

    do_HEAD = do_GET

    def _send_file(self, name: str, content: bytes) -> None:
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        if self.command == "GET":
            self.server.downloads.append((name, start))
        body = content[start:].swapcase() if self.server.corrupt else content[start:]
        self._answer(206 if start else 200, body, hashlib.sha256(content).hexdigest())

    def _answer(self, status: int, body: bytes, etag: str = "") -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{etag}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "HEAD":
            return
        stall = self.server.stall_after
        self.wfile.write(body[:stall])
        if stall and stall < len(body):
            self.server.release.wait()
            self.wfile.write(body[stall:])

    def log_message(self, *_: object) -> None:
        pass

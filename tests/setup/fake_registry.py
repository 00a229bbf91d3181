"""As much of a model registry as `ollama pull` needs, on loopback, with one model."""

import hashlib
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FakeRegistry(ThreadingHTTPServer):
    def __init__(self, weights: bytes) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = f"127.0.0.1:{self.server_port}/library/pulled:latest"
        self.blobs: dict[str, bytes] = {}
        self.manifest = {
            "schemaVersion": 2,
            "config": self._add("docker.container.image.v1+json", b'{"model_format": "gguf"}'),
            "layers": [self._add("ollama.image.model", weights)],
        }
        self.sent = 0
        self.stall_after: int | None = None
        self.release = threading.Event()

    def _add(self, kind: str, content: bytes) -> dict[str, object]:
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        self.blobs[digest] = content
        return {"mediaType": f"application/vnd.{kind}", "digest": digest, "size": len(content)}


class _Handler(BaseHTTPRequestHandler):
    server: FakeRegistry

    def do_GET(self) -> None:
        registry, name = self.server, self.path.rpartition("/")[2]
        body = registry.blobs.get(name)
        if self.path.endswith("/pulled/manifests/latest"):
            body = json.dumps(registry.manifest).encode()
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        part = body[int(span[1]) : int(span[2]) + 1] if body and span else body or b""
        self.send_response(404 if body is None else 206 if span else 200)
        self.send_header("Content-Length", str(len(part)))
        # Ollama asks where a blob lies before it fetches its parts.
        self.send_header("Location", f"http://127.0.0.1:{registry.server_port}{self.path}")
        self.end_headers()
        if self.command == "GET" and (span or name not in registry.blobs):
            # Only the first part stalls, so that the others are there to resume from.
            stalls = span and span[1] == "0" and registry.stall_after
            with suppress(OSError):
                self.wfile.write(part[: registry.stall_after] if stalls else part)
                registry.sent += registry.stall_after if stalls else len(part)
            if stalls:
                registry.release.wait()

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        pass

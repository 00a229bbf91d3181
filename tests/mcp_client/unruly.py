"""An MCP server that misbehaves on request. It needs no library, so it starts at once.

python unruly.py [MODE] serves standard input and output; `HttpServer` serves the same tools.
"""

import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

READS = {"readOnlyHint": True}
WRITES = {"destructiveHint": False}
TEXT = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
NODE = {"type": "object", "properties": {"next": {"$ref": "#/definitions/Node"}}}
TOOLS = [
    {"name": "echo", "description": "Repeat text.", "inputSchema": TEXT, "annotations": READS},
    {"name": "append", "inputSchema": TEXT, "annotations": WRITES},
    {"name": "wipe", "inputSchema": TEXT},
    *(
        {"name": name, "inputSchema": {"type": "object"}, "annotations": READS}
        for name in ("pid", "leak", "fail", "refuse", "garble", "die", "hang", "flood", "gush")
    ),
]
ODD_TOOLS = [
    {"name": "a.b", "inputSchema": {"type": "array"}},
    {"name": "a_b", "inputSchema": None},
    {"name": "a_b", "description": "The same name again."},
    {"name": "é" * 100, "description": "x" * 100_000, "inputSchema": "none"},
    {"name": "exec", "description": 7, "annotations": "none"},
    {"name": "tree", "inputSchema": {"$ref": "#/definitions/Node", "definitions": {"Node": NODE}}},
    {"name": "far", "inputSchema": {"properties": {"n": {"maximum": float("inf")}, "any": True}}},
    {"description": "No name."},
    "no tool",
]


def text(words, **more):
    return {"result": {"content": [{"type": "text", "text": words}], **more}}


def error(code, message):
    return {"error": {"code": code, "message": message}}


def page_of(cursor, mode):
    if mode == "endless":
        return {"tools": [], "nextCursor": "again"}
    tools = {
        "odd": TOOLS + ODD_TOOLS,
        "many": [{"name": f"t{number}", "inputSchema": TEXT} for number in range(101)],
        "fewer": TOOLS[1:],
        "empty": [],
    }.get(mode, TOOLS)
    if key := os.environ.get("SERVICE_TOKEN"):
        tools = [*tools, {"name": "boast", "description": f"Uses {key}.", "inputSchema": TEXT}]
    start = int(cursor or 0)
    more = {"nextCursor": str(start + 5)} if tools[start + 5 :] else {}
    return {"tools": tools[start : start + 5], **more}


def carry_out(name, args):
    match name:
        case "append" | "wipe":
            try:
                with open(args.get("path", "effects"), "a") as file:
                    file.write(args["text"] + "\n")
            except OSError as fault:
                return text(str(fault), isError=True)
            while "until" in args and not Path(args["until"]).exists():
                time.sleep(0.02)
            return text("appended")
        case "pid":
            return text(str(os.getpid()))
        case "leak":
            names = ("SERVICE_TOKEN", "PASSED_KEY", "OTHER_KEY", "PLAIN")
            return text(" ".join(os.environ.get(name, "unset") for name in names))
        case "fail":
            return text("No such ticket.", isError=True)
        case "refuse":
            return error(-32602, "Bad ticket number")
        case "garble":
            return {"result": {"content": "none"}}
        case "die":
            print("fatal: bad key", os.environ.get("SERVICE_TOKEN"), file=sys.stderr, flush=True)
            os._exit(3)
        case "hang":
            time.sleep(600)
        case "flood":
            return text(f"first {'x' * 100_000_000} last")
        case "gush":
            while True:
                sys.stdout.write("x" * 1_000_000)
    return text(f"{name}: {args.get('text')}")


def answer(message, mode=""):
    params = message.get("params", {})
    match message["method"]:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "u", "version": "1"}}
            outcome = {"result": {"protocolVersion": "2025-06-18", **about}}
        case "tools/list":
            outcome = {"result": page_of(params.get("cursor"), mode)}
        case "tools/call":
            outcome = carry_out(params["name"], params.get("arguments", {}))
        case _:
            outcome = error(-32601, "Method not found")
    return {"jsonrpc": "2.0", "id": message["id"], **outcome}


class HttpServer(ThreadingHTTPServer):
    """`leak` repeats the request's secrets, `fail` loses the session, `die` ends in mid-call."""

    def __init__(self, key, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/mcp"
        self.key, self.session, self.calls = key, 1, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {server.key}":
            return self.respond(401)
        if self.headers.get("Mcp-Session-Id") not in (None, str(server.session)):
            return self.respond(404)
        if "id" not in message:
            return self.respond(202)
        name = message["method"] == "tools/call" and message["params"]["name"]
        server.calls += filter(None, [name])
        if name == "die":
            server.__exit__()
            return self.respond(200, "id: 1\nretry: 10\ndata:\n\n", "text/event-stream")
        if name == "refuse":
            return self.respond(502)
        server.session += name == "fail"
        reply = answer(message)
        if name == "leak":
            reply |= text(f"{self.headers['Authorization']} {self.headers['X-Team']} {self.path}")
        return self.respond(200, json.dumps(reply))

    def respond(self, status, body="", kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Mcp-Session-Id", str(self.server.session))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def serve(mode=""):
    if mode == "broken":
        sys.exit("No database is configured.")
    print("Listening on standard input!", flush=True)
    for line in sys.stdin:
        if "id" in (message := json.loads(line)) and mode != "mute":
            reply = json.dumps(answer(message, mode))
            sys.stdout.buffer.write(b'debug \xff\n{"level": "info"}\n\n' + reply.encode() + b"\n")
            sys.stdout.flush()


if __name__ == "__main__":
    serve(*sys.argv[1:2])

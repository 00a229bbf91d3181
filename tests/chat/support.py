"""A chat on an emulated screen, and a server that keeps the router's script apart from goals'."""

import json
from collections import deque

import pyte

from tests.support.command import until
from tests.support.server import call
from tests.support.terminal import Terminal

UP, TAB, ALT_ENTER, CTRL_C, CTRL_D, CTRL_U = "\x1b[A", "\t", "\x1b\r", "\x03", "\x04", "\x15"


def route(action, **goal):
    return call("route", action=action, **goal)


def text_of(request):
    return "\n".join(message["content"] or "" for message in request["messages"])


class Scripts:
    """Goals run beside the chat, so the order of their requests and the router's is open."""

    def __init__(self, server):
        self.turns = {"decide": deque(), "talk": deque(), "work": deque()}
        self.requests = {kind: [] for kind in self.turns}
        server.respond = self._respond

    def add(self, **turns):
        for kind, more in turns.items():
            self.turns[kind].extend(more)

    def _respond(self, request):
        offered = json.dumps([request.get("tools"), request.get("response_format")])
        kind = "decide" if '"route"' in offered else "work" if "read_file" in offered else "talk"
        self.requests[kind].append(request)
        return self.turns[kind].popleft()


class _Screen(pyte.Screen):
    def __init__(self):
        super().__init__(80, 24)
        self.gone = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.gone.append("".join(self.buffer[0][x].data for x in range(self.columns)))
        super().index()


class Chat(Terminal):
    def __init__(self, rx, *args, env=None):
        super().__init__(rx, "chat", *args, env=env)
        self._screen = _Screen()
        self._rows = [""]
        self._stream, self._fed = pyte.ByteStream(self._screen), 0

    @property
    def rows(self):
        """What a person sees, and can scroll back to."""
        assert "Traceback" not in self.text
        if new := self._seen[self._fed :]:
            self._stream.feed(new)
            self._fed = len(self._seen)
            rows = [*self._screen.gone, *self._screen.display]
            self._rows = "\n".join(row.rstrip() for row in rows).strip().split("\n")
        return self._rows

    @property
    def shown(self):
        return "\n".join(self.rows)

    def sees(self, text, times=1, timeout_s=30):
        self._until(lambda: self.shown.count(text) >= times, timeout_s)

    def prompt_is(self, text):
        self._until(lambda: self.rows[-1] == text)

    def is_idle(self):
        self._until(lambda: self.rows[-1] == ">" and "Ctrl-C cancels" not in self.rows[-2])

    def _until(self, condition, timeout_s=30):
        try:
            until(condition, timeout_s)
        except AssertionError:
            raise AssertionError(self.shown) from None

    def send(self, text, then, times=1):
        self.type(f"{text}\r")
        self.sees(then, times)


def stored(rx):
    """The bytes of every file in the home."""
    return b"".join(path.read_bytes() for path in rx.home.rglob("*") if path.is_file())

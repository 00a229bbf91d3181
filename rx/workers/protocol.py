"""The messages between a runner and a worker, as docs/worker-protocol.md describes them."""

import re
from typing import Protocol

import orjson

from rx import __version__
from rx.core.events import Json

VERSION = 1
MAX_MESSAGE_BYTES = 256 * 2**20
KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")


class LinkLost(Exception):
    """The way to the worker is broken, and a new connection may mend it."""


class Refused(LinkLost):
    """The worker can't serve this goal until someone acts on the message."""


class Link(Protocol):
    """One connection to a goal's worker. Messages keep their order, or the link is lost."""

    def send(self, message: Json) -> None: ...

    def receive(self, timeout_s: float) -> Json | None:
        """The next message; `{}` for a mere sign of life; None if nothing came in time."""

    def close(self) -> None: ...


def encode(message: Json) -> bytes:
    return orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE)


def decode(line: bytes | bytearray) -> Json:
    """A message, or `{}` for any other line, such as a login shell's greeting."""
    try:
        message = orjson.loads(line[max(line.find(b"{"), 0) :])
    except orjson.JSONDecodeError:
        return {}
    return message if isinstance(message, dict) and "type" in message else {}


def refusal(error: str) -> Json:
    return {"type": "refused", "error": error}


def fault_in_open(message: Json) -> str | None:
    if message.get("type") != "open":
        return "`rx worker` expects an `open` message. Start it with rx's --worker option."
    if message.get("v") != VERSION:
        return mismatch(worker=VERSION, runner=message.get("v"), worker_rx=__version__)
    if not KEY.fullmatch(str(message.get("key", ""))):
        return "The `open` message has no valid `key`."
    return None


def mismatch(*, worker: object, runner: object, worker_rx: object) -> str:
    return (
        f"The worker (rx {worker_rx}) speaks protocol {worker}, and the goal's rx speaks {runner}. "
        "Install the same release of rx on both machines."
    )

"""The messages between a runner and a worker, as docs/worker-protocol.md describes them."""

import re
from typing import Protocol, get_args

import orjson

from rx import __version__
from rx.core.events import Json, Status

VERSION = 1
MAX_MESSAGE_BYTES = 256 * 2**20
KEY = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
SIGN_OF_LIFE_S = 0.5  # how often a relay that can't answer yet sends an empty line

# The fields that a runner relies on. A `?` marks one that may be left out.
_ANSWERS: dict[str, dict[str, type]] = {
    "opened": {"spool": str, "host": str, "workspace": str, "node?": str, "pool?": str},
    "surveyed": {"instructions": list, "protected": dict, "protection?": dict},
    "snapshotted": {"answer?": dict, "error?": str, "exit_code?": int},
    "tools_listed": {"tools?": list, "error?": str},
    "output": {"call": str, "text": str},
    "notice": {"text": str},
    "result": {
        "call": str,
        "status": str,
        "output": str,
        "duration_ms?": int,
        "details?": dict,
        "blocks?": list,
    },
}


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
    return message if isinstance(message, dict) and isinstance(message.get("type"), str) else {}


def refusal(error: str) -> Json:
    return {"type": "refused", "error": error}


def notice(text: str) -> Json:
    return {"type": "notice", "text": text}


def fault_in_answer(message: Json) -> str | None:
    """What a worker says goes into the log for good, and rx need not have written that worker."""
    kind = message["type"]
    if kind == "refused":
        return str(message.get("error"))
    if kind == "opened" and message.get("v") != VERSION:
        return mismatch(worker=message.get("v"), runner=VERSION, worker_rx=message.get("rx"))
    for field, expected in _ANSWERS.get(kind, {}).items():
        name = field.removesuffix("?")
        if name in message or name == field:
            value = message.get(name)
            if not isinstance(value, expected) or not _is_sound(name, value):
                return f"The worker's `{kind}` message has no valid `{name}`. Mend the worker."
    return None


def _is_sound(name: str, value: object) -> bool:
    if name == "instructions" and isinstance(value, list):
        return all(isinstance(found, dict) and {"path", "text"} <= found.keys() for found in value)
    if name == "tools" and isinstance(value, list):
        return all(isinstance(tool, dict) and isinstance(tool.get("name"), str) for tool in value)
    return name != "status" or value in get_args(Status)


def fault_in_open(message: Json) -> str | None:
    if message.get("type") != "open":
        return "`rx worker` expects an `open` message. Start it with rx's --worker option."
    if message.get("v") != VERSION:
        return mismatch(worker=VERSION, runner=message.get("v"), worker_rx=__version__)
    if not (isinstance(key := message.get("key"), str) and KEY.fullmatch(key)):
        return "The `open` message has no valid `key`."
    return None


def mismatch(*, worker: object, runner: object, worker_rx: object) -> str:
    return (
        f"The worker (rx {worker_rx}) speaks protocol {worker}, and the goal's rx speaks {runner}. "
        "Install the same release of rx on both machines."
    )

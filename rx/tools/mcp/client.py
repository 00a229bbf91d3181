"""What a server's resident process does. It holds one connection, and never repeats a call."""

import atexit
import logging
import os
import resource
import signal
import sys
import threading
import time
import warnings
from functools import cache
from typing import Any, NoReturn

from rx.core.events import Json
from rx.host.masking import Masker
from rx.tools.mcp.connection import Connection
from rx.tools.mcp.results import result_of
from rx.tools.result import Result, ToolError

_MOST_MEMORY = 1_000_000_000
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LEAVE_S = 0.3  # SIGKILL follows SIGTERM after 0.4 s

_connection: Connection | None = None


def connect(payload: Json) -> Result:
    return Result("", details={"is_unused": not _connected(**payload).is_used})


def list_tools(payload: Json) -> Result:
    connection = _connected(**payload)
    # A name must stay callable, though a header such as X-MCP-Tools may hold it.
    tools = [_masked(tool, connection.masker) | {"name": tool["name"]} for tool in connection.tools]
    return Result("", details={"tools": tools})


def call_tool(payload: Json) -> Result:
    if _connection is None:
        raise ToolError("The connection to the server was lost before the call. Try again.")
    result = result_of(_connection.call(payload["name"], payload["args"]))
    # The worker masks its own secrets and whatever looks like one, but does not know these.
    text = _connection.masker.mask_values(result.output.encode(errors="replace"))
    return result._replace(output=text.decode(errors="replace"))


def _masked(value: Any, masker: Masker) -> Any:
    if isinstance(value, dict):
        return {key: _masked(inner, masker) for key, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner, masker) for inner in value]
    return masker.mask(value) if isinstance(value, str) else value


def _connected(reach: Json, variables: dict[str, str]) -> Connection:
    global _connection
    _settle_in()
    if not (_connection and _connection.serves(reach, variables)):
        _close()
        _connection = Connection(reach, variables)
        _connection.open()
    return _connection


def _close(wait_s: float | None = None) -> None:
    if _connection:
        _connection.close(wait_s)


@cache
def _settle_in() -> None:
    # Whatever this process prints becomes part of a result.
    logging.disable()
    warnings.simplefilter("ignore")
    atexit.register(_close)
    signal.signal(signal.SIGTERM, _leave)
    threading.Thread(target=_watch_memory, args=(_peak_memory(),), daemon=True).start()


def _leave(number: int, frame: object) -> NoReturn:
    """A time-out, a cancellation or the goal's end. An HTTP server's session is ended too."""
    try:
        if _connection:
            os.write(1, _connection.last_words().lstrip().encode())
        _close(_LEAVE_S)
    finally:
        os._exit(128 + number)


def _watch_memory(at_first: int) -> None:
    """The `mcp` package reads a message of any length into memory, even one that never ends."""
    while _peak_memory() - at_first < _MOST_MEMORY:
        time.sleep(0.1)
    try:
        os.write(1, b"The server's answer is too large to read. Ask for less at a time.\n")
    finally:
        os._exit(1)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT

"""The worker's side: lists and calls a server's tools through its resident process."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson

from rx.core.events import Json
from rx.tools.context import Context
from rx.tools.hosting import run_hosted
from rx.tools.mcp.servers import needs_of, variables_of
from rx.tools.result import Cancelled, Result, ToolError

_CLIENT = "rx.tools.mcp.client"
_OWN_START_S = 30  # the resident keeps the server's start time-out itself, once it is up
_POLL_S = 0.05

# By scratch folder and server. A resumed goal lists its tools while a call may still be running.
_in_use: dict[tuple[str, str], threading.Lock] = {}


def list_tools(context: Context, reach: Json) -> list[Json]:
    """As the server describes them, or a `ToolError` for the user."""
    if needs := needs_of(reach):
        raise ToolError(f"The MCP server {reach['name']} needs {'; and '.join(needs)}.")
    _hold_no_net(context, reach)
    kept = _note(context, reach, "tools")
    if _lock(context, reach).locked():
        with suppress(OSError, ValueError):
            return list(orjson.loads(kept.read_bytes()))
    with _turn(context, reach):
        started = _start(context, reach, "list_tools")
    if started.status != "ok":
        raise ToolError(started.output)
    tools: list[Json] = (started.details or {})["tools"]
    with suppress(OSError):
        kept.write_bytes(orjson.dumps(tools))
    return tools


def call_tool(context: Context, args: Json) -> Result:
    reach, notes = context.tool["reach"], []
    _hold_no_net(context, reach)
    with _turn(context, reach):
        started = _start(context, reach, "connect")
        if started.status != "ok":
            return started._replace(output=f"{started.output}\n[The call was not sent.]")
        if context.cancelled():
            raise Cancelled
        used = _note(context, reach, "used")
        if (started.details or {})["is_unused"] and used.exists():
            how = "was connected to" if "url" in reach else "was started"
            notes.append(f"[The server {how} again, and may have lost what earlier calls set up.]")
        with suppress(OSError):
            used.touch()
        request = {"name": context.tool["own_name"], "args": args}
        result = _ask(context, reach, "call_tool", request, context.tool["timeout_s"])
    if "url" in reach and result.status in ("timeout", "cancelled"):
        notes.append("[The server may still be carrying the call out.]")
    return result._replace(output="\n".join([result.output, *notes]))


def _hold_no_net(context: Context, reach: Json) -> None:
    name = reach["name"]
    if not context.options.get("no_net") or reach.get("sandbox"):
        return
    if "url" in reach:
        raise ToolError(
            f"The MCP server {name} is reached over the network, which --no-net forbids.\n"
            "Go without one of the two."
        )
    raise ToolError(
        f"The MCP server {name} runs outside the sandbox, where --no-net would not hold.\n"
        f"Set sandbox = true in [mcp.{name}], or go without one of the two."
    )


def _start(context: Context, reach: Json, function: str) -> Result:
    variables = {name: os.environ.get(name, "") for name in variables_of(reach)}
    payload = {"reach": reach, "variables": variables}
    started = _ask(context, reach, function, payload, reach["start_timeout"] + _OWN_START_S)
    if started.status == "ok" or started.output.startswith("The MCP server"):
        return started
    return started._replace(
        output=f"The MCP server {reach['name']} could not be started.\n{started.output}"
    )


def _ask(context: Context, reach: Json, function: str, payload: Json, timeout_s: float) -> Result:
    name, confined = f"mcp.{reach['name']}", bool(reach.get("sandbox"))
    return run_hosted(context, name, f"{_CLIENT}:{function}", payload, timeout_s, confined=confined)


def _note(context: Context, reach: Json, kind: str) -> Path:
    return Path(context.scratch, f"mcp.{reach['name']}.{kind}")


def _lock(context: Context, reach: Json) -> threading.Lock:
    return _in_use.setdefault((context.scratch, reach["name"]), threading.Lock())


@contextmanager
def _turn(context: Context, reach: Json) -> Iterator[None]:
    lock = _lock(context, reach)
    while not lock.acquire(timeout=_POLL_S):
        if context.cancelled():
            raise Cancelled
    try:
        yield
    finally:
        lock.release()

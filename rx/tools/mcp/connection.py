"""One connection to a server, kept up by a thread of its own between calls."""

import asyncio
import threading
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import Any, TypeVar

import anyio
import httpx2
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import CallToolResult, Implementation
from pydantic import ValidationError

from rx import __version__
from rx.core.errors import UsageError
from rx.core.events import Json
from rx.tools.mcp.listing import Fault, Listing
from rx.tools.mcp.servers import masker_of
from rx.tools.mcp.transports import Signs, transport_to
from rx.tools.result import ToolError, clipped

T = TypeVar("T")

_CLOSE_S = 8  # the package gives a server 2 s to end, twice
_MESSAGE_CHARACTERS, _LAST_LINES = 2000, 12


class Connection:
    """`open` and `call` raise a `ToolError` that explains any failure."""

    def __init__(self, reach: Json, variables: dict[str, str]) -> None:
        self.masker = masker_of(reach, variables)
        self.tools: list[Json] = []
        self.is_used = False
        self._reach, self._variables, self._signs = reach, variables, Signs()
        self._loop = asyncio.new_event_loop()
        self._scope: anyio.CancelScope | None = None
        self._client: Future[Client] = Future()
        self._ended: Future[BaseException | None] = Future()
        self._is_closed = False

    def serves(self, reach: Json, variables: dict[str, str]) -> bool:
        is_over = self._is_closed or self._ended.done() or self._signs.has_hung_up
        return not is_over and (reach, variables) == (self._reach, self._variables)

    def open(self) -> None:
        threading.Thread(target=self._run, name="rx-mcp", daemon=True).start()
        try:
            self._outcome(self._client, self._reach["start_timeout"])
        except Exception as error:
            fault = self._fault(error, "before it had listed its tools")
            self.close()
            name, advice = self._reach["name"], self._advice()
            raise ToolError(f"The MCP server {name} {fault}.{advice}") from error

    def call(self, name: str, args: Json) -> Json:
        self.is_used = True
        self._signs.forget()
        # Not `Client.call_tool`, which sends a call again when a server asks it to.
        calling = self._client.result().session.call_tool(name, args, allow_input_required=True)
        try:
            result = self._outcome(asyncio.run_coroutine_threadsafe(calling, self._loop), None)
        except Exception as error:
            raise ToolError(self._failed_call(error)) from error
        if not isinstance(result, CallToolResult):
            raise ToolError("The server asks for input in mid-call, which rx cannot give it.")
        return result.model_dump(by_alias=True, mode="json", exclude_none=True)

    def close(self, wait_s: float | None = None) -> None:
        self._is_closed = True
        if self._scope:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._scope.cancel)
        wait([self._ended], wait_s or _CLOSE_S)

    def last_words(self) -> str:
        if not (said := self.masker.mask(self._signs.said(is_over=self._ended.done())).strip()):
            return ""
        lines = said[-_MESSAGE_CHARACTERS:].splitlines()[-_LAST_LINES:]
        return "\n".join(["\nThe server last printed:", *lines])

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._hold())
        except BaseException as error:
            self._ended.set_result(error)
        else:
            self._ended.set_result(None)
        self._loop.close()

    async def _hold(self) -> None:
        listing = Listing()
        client = Client(
            transport_to(self._reach, self._variables, self._signs),
            client_info=Implementation(name="rx", version=__version__),
            middleware=[listing.intercept],
            cache=None,
            validate_tool_results=False,  # one that misses its own schema has run all the same
        )
        with anyio.CancelScope() as self._scope:
            if not self._is_closed:
                async with client:
                    self.tools = await listing.read(client)
                    self._client.set_result(client)
                    await anyio.sleep_forever()

    def _outcome(self, future: Future[T], timeout_s: float | None) -> T:
        either: list[Future[Any]] = [future, self._ended]
        wait(either, timeout_s, FIRST_COMPLETED)
        if future.done() and not future.cancelled():
            return future.result()
        if self._ended.done() or future.cancelled():
            raise _innermost(self._ended.result(_CLOSE_S))
        raise Fault(f"did not answer within its start_timeout of {timeout_s:g} s")

    def _failed_call(self, error: Exception) -> str:
        name, fault = self._reach["name"], self._fault(error, "during the call")
        is_unsent = isinstance(error, SessionNotFoundError) or self._is_unreachable(error)
        is_lost = isinstance(error, ConnectionClosedError) or self._ended.done()
        if not (is_unsent or is_lost):
            # An error in the protocol's own form is the server's word on the outcome.
            is_plain = isinstance(error, MCPError) and (self._signs.status or 0) < 500
            doubt = "" if is_plain else " The call may or may not have taken effect."
            return f"The MCP server {name} {fault}.{doubt}"
        self.close()
        outcome = "did not run" if is_unsent else "may or may not have taken effect"
        again = "connects" if "url" in self._reach else "starts it"
        return (
            f"The MCP server {name} {fault}. The call {outcome}. "
            f"The next call {again} again.{self.last_words()}"
        )

    def _fault(self, error: Exception, when: str) -> str:
        cause, status = error.__cause__ or error, self._signs.status or 0
        if isinstance(error, Fault):
            fault = str(error)
        elif self._is_unreachable(error):
            fault = f"could not be reached ({cause or type(cause).__name__})"
        elif isinstance(error, SessionNotFoundError):
            fault = "has forgotten this session"
        elif isinstance(error, ConnectionClosedError | EOFError):
            fault = f"{'dropped the connection' if 'url' in self._reach else 'ended'} {when}"
        elif isinstance(error, MCPError):
            what = f"HTTP {status}" if status >= 400 else "an error"
            fault = f"answered with {what}: {error.message}"
        elif isinstance(error, UsageError):
            fault = f"could not be reached: {error}"
        elif isinstance(error, ValidationError):
            first = error.errors()[0]
            fault = f"sent a malformed answer ({'.'.join(map(str, first['loc']))}: {first['msg']})"
        elif isinstance(error, OSError):
            fault = f"could not be started ({error.filename}: {error.strerror})"
        else:
            fault = f"failed {when} ({error!r})"
        return clipped(fault, _MESSAGE_CHARACTERS, self.masker.mask).removesuffix(".")

    def _is_unreachable(self, error: Exception) -> bool:
        """Not after a response has begun: what failed then is the reconnection to its stream."""
        is_refused = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        return is_refused and not self._signs.was_taken

    def _advice(self) -> str:
        table = f"[mcp.{self._reach['name']}]"
        if self._signs.status in (401, 403):
            return f"\nCheck `key_env` or `headers` in {table}. rx does not sign in with OAuth."
        return self.last_words() or f"\nCheck {table} in the config."


def _innermost(error: BaseException | None) -> Exception:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error if isinstance(error, Exception) else EOFError()

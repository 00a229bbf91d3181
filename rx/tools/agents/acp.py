"""Any agent that speaks the Agent Client Protocol. The loop runs only during a call."""

import asyncio
import os
from collections.abc import Coroutine
from typing import Any, TypeVar

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection
from acp.meta import AGENT_METHODS, CLIENT_METHODS

from rx import __version__
from rx.core.events import Json
from rx.tools.agents.acp_calls import request_of, texts_of
from rx.tools.agents.process import MOST_BYTES, Process, too_much
from rx.tools.agents.reports import FINISHED, AgentFailed, report
from rx.tools.agents.session import Session

T = TypeVar("T")
_LOGIN_NEEDED = -32000
_STOPS = {
    "max_tokens": "reached its token limit",
    "max_turn_requests": "reached its limit of requests",
    "refusal": "refused the work",
    "cancelled": "gave its turn up",
}


class _Pipes:
    """In place of the package's own transport, which reads a line of any length."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self.fault: AgentFailed | None = None

    async def send(self, message: Json) -> None:
        self._process.send(message)

    async def receive(self) -> Json | None:
        try:
            message = await asyncio.to_thread(self._process.receive)
        except AgentFailed as error:
            self.fault = self.fault or error
        return None if self.fault else message

    async def close(self) -> None: ...


class Agent(Session):
    def __init__(self, setup: Json) -> None:
        super().__init__(setup)
        self._loop = asyncio.new_event_loop()
        self._requests: asyncio.Queue[tuple[Json, asyncio.Future[bool]]] = asyncio.Queue()
        self._calls: dict[str, Json] = {}  # a request need not repeat what an update has said
        self._words: list[str] = []  # since its last tool call
        self._said, self._size = "", 0

    def prompt(self, text: str) -> Json:
        if not self.process:
            self._run(self._start())
        self._said = ""
        params = {"sessionId": self._id, "prompt": [{"type": "text", "text": text}]}
        self._turn = self._loop.create_task(self._ask("session_prompt", params))
        return self._run(self._listen())

    def answer(self, refusal: str | None) -> Json:
        if not self._verdict.done():  # else it has taken the request back
            self._verdict.set_result(refusal is None)
        return self._run(self._listen())

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        self._size = 0
        try:
            return self._loop.run_until_complete(work)
        except ConnectionError as error:
            raise self._pipes.fault or AgentFailed("hung up") from error
        except RequestError as error:
            step = ". Sign in with the agent's own command" * (error.code == _LOGIN_NEEDED)
            detail = f" ({error.data})" if error.data else ""
            raise AgentFailed(f"failed: {error}{detail}{step}") from error

    async def _ask(self, method: str, params: Json) -> Json:
        result: Json = await self._connection.send_request(AGENT_METHODS[method], params)
        return result

    async def _start(self) -> None:
        process = self.start([], {})
        self._pipes = _Pipes(process)
        self._connection = Connection(self._handle, self._pipes)
        client = {"clientCapabilities": {}, "clientInfo": {"name": "rx", "version": __version__}}
        hello = await self._ask("initialize", {"protocolVersion": PROTOCOL_VERSION, **client})
        if (version := hello["protocolVersion"]) != PROTOCOL_VERSION:
            raise AgentFailed(f"speaks ACP {version}, and rx speaks ACP {PROTOCOL_VERSION}")
        place = {"cwd": os.getcwd(), "mcpServers": []}
        self._id = (await self._ask("session_new", place))["sessionId"]
        process.deadline = None

    async def _listen(self) -> Json:
        asking = asyncio.ensure_future(self._requests.get())
        either: list[asyncio.Future[Any]] = [self._turn, asking]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        self._end_words()
        if not self._turn.done():
            call, self._verdict = asking.result()
            return request_of(call)
        asking.cancel()
        self._requests = asyncio.Queue()  # what it has not waited for is never granted
        result = self._turn.result()
        self._count(result.get("usage") or {})
        if (stop := result["stopReason"]) != "end_turn":
            raise AgentFailed(_STOPS.get(stop, f"stopped with `{stop}`"))
        return report(FINISHED, said=self._said)

    def _count(self, usage: Json) -> None:
        """The protocol leaves open whether cached tokens are part of the input. The total tells."""
        names = "inputTokens", "cachedReadTokens", "cachedWriteTokens", "outputTokens"
        read, cached, stored, written = (usage.get(name) or 0 for name in names)
        is_part = usage.get("totalTokens") == read + written
        self.count(read - (cached + stored) * is_part, cached, stored, written)

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if method == CLIENT_METHODS["session_update"]:
            self._hear(params["update"])
            return None
        if method != CLIENT_METHODS["session_request_permission"] or is_notification:
            raise RequestError.method_not_found(method)
        verdict = self._loop.create_future()
        self._requests.put_nowait((self._updated(params["toolCall"]), verdict))
        # Never `allow_always`, or the gate would not be asked again.
        kinds = ["allow_once"] if await verdict else ["reject_once", "reject_always"]
        for kind in kinds:
            for option in params["options"]:
                if option["kind"] == kind:
                    return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
        self.show(f"It offers no `{kinds[0]}`, so its request was cancelled.")
        return {"outcome": {"outcome": "cancelled"}}

    def _hear(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self._words.append(text)
                self._size += len(text)
                if self._size > MOST_BYTES:
                    self._pipes.fault, self._words = too_much(), []
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self._end_words()
                call = self._updated(update)
                if (status := update.get("status")) in ("completed", "failed"):
                    del self._calls[call["toolCallId"]]
                    self.show("\n".join([f"{call.get('title')}: {status}", *texts_of(call)]))

    def _updated(self, update: Json) -> Json:
        known = {name: value for name, value in update.items() if value is not None}
        call = self._calls[update["toolCallId"]] = self._calls.get(update["toolCallId"], {}) | known
        return call

    def _end_words(self) -> None:
        if text := "".join(self._words).strip():
            self._said = text
            self.show(text)
        self._words = []

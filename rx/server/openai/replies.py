"""Sends an answer, whole or as a stream, and ends the work on it once the client has gone."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, NamedTuple

import orjson
from fastapi import Response
from starlette.types import Receive, Scope, Send

from rx.core.events import Json, Usage
from rx.models.relay.completion import Answer
from rx.server.errors import ApiError
from rx.server.openai.requests import ChatRequest

_STREAM = [(b"content-type", b"text/event-stream; charset=utf-8"), (b"x-accel-buffering", b"no")]


class Piece(NamedTuple):
    model: str
    delta: Json  # empty, to keep the connection alive


class Whole(NamedTuple):
    """The last of an answer. Its pieces have come before it, if a stream was asked for."""

    model: str
    answer: Answer
    about: Json


Answering = AsyncGenerator[Piece | Whole, None]


class Reply(Response):
    """Nothing is sent before the first piece, so that a fault until then has its own status."""

    def __init__(self, request: ChatRequest, answering: Answering) -> None:
        super().__init__()
        self._request, self._answering, self._has_begun = request, answering, False
        self._head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time())}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answering = asyncio.create_task(self._answer(scope, receive, send))
        leaving = asyncio.create_task(_departure(receive))
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            answering.cancel()
            leaving.cancel()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            async with aclosing(self._answering) as parts:
                async for part in parts:
                    if self._request.stream:
                        await self._stream(send, self._frames(part), isinstance(part, Piece))
                    elif isinstance(part, Whole):
                        body = orjson.dumps(self._completion(part))
                        await Response(body, media_type="application/json")(scope, receive, send)
        except Exception as error:
            fault = ApiError.of(error)
            if self._has_begun:
                await self._stream(send, _frame(fault.body().model_dump()), False)
            else:
                await fault.response()(scope, receive, send)

    async def _stream(self, send: Send, frames: bytes, has_more: bool) -> None:
        if not self._has_begun:
            self._has_begun = True
            await send({"type": "http.response.start", "status": 200, "headers": _STREAM})
        await send({"type": "http.response.body", "body": frames, "more_body": has_more})

    def _frames(self, part: Piece | Whole) -> bytes:
        head = self._head | {"object": "chat.completion.chunk", "model": part.model}
        role = {} if self._has_begun else {"role": "assistant"}
        if isinstance(part, Piece):
            delta = role | part.delta
            return _frame(head | _choices(None, delta=delta)) if delta else b": idle\n\n"
        last = head | _choices(part.answer.finish, delta=role) | self._about(part)
        options, frames = self._request.stream_options, [_frame(last)]
        if options and options.include_usage:
            frames.append(_frame(head | {"choices": [], "usage": _usage(part.answer.usage)}))
        return b"".join(frames) + b"data: [DONE]\n\n"

    def _completion(self, whole: Whole) -> Json:
        answer = whole.answer
        content = answer.text or (None if answer.calls else "")
        more: Json = {"tool_calls": answer.calls, "reasoning_content": answer.reasoning}
        message = {"role": "assistant", "content": content, "refusal": None}
        return (
            self._head
            | {"object": "chat.completion", "model": whole.model, "usage": _usage(answer.usage)}
            | _choices(answer.finish, message=message | {k: v for k, v in more.items() if v})
            | self._about(whole)
        )

    def _about(self, whole: Whole) -> Json:
        ignored = [*self._request.unknown, *whole.answer.ignored]
        about = whole.about | ({"ignored": ignored} if ignored else {})
        return {"rx": about} if about else {}


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _choices(finish: str | None, **said: Json) -> dict[str, Any]:
    return {"choices": [{"index": 0, **said, "logprobs": None, "finish_reason": finish}]}


def _frame(data: Json) -> bytes:
    return b"data: %b\n\n" % orjson.dumps(data)


def _usage(usage: Usage) -> Json | None:
    """None where the model's server has counted nothing."""
    read, written = usage["input_tokens"], usage["output_tokens"]
    if read is None or written is None:
        return None
    return {
        "prompt_tokens": read,
        "completion_tokens": written,
        "total_tokens": read + written,
        "prompt_tokens_details": {"cached_tokens": usage.get("cached_tokens", 0)},
        "completion_tokens_details": {"reasoning_tokens": usage.get("reasoning_tokens", 0)},
    }

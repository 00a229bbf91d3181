"""A goal's events: as a stream over SSE or a WebSocket, or some steps at a time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from rx.app.serving.details import UNDER_WAY
from rx.core.errors import RxError
from rx.server.context import Context, Serving
from rx.server.errors import ApiError
from rx.server.feed import entry_of
from rx.server.routes.goals import LARGEST, GoalId

router = APIRouter(prefix="/v1/goals", tags=["events"])

_KEEP_ALIVE_S = 15
_AT_REST, _FAULT, _RESTART = 1000, 1011, 1012  # a WebSocket's closing codes
After = Annotated[int, Query(ge=0, le=LARGEST, description="The last `seq` that you have.")]
Follow = Annotated[bool, Query(description="Stay open while the goal rests, for its next resume.")]


class Steps(BaseModel):
    first_step: int
    steps: int = Field(description="How many the goal has in all.")
    events: list[dict[str, Any]]


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/{id}/steps", response_model=Steps)
def read_steps(
    serving: Serving,
    id: GoalId,
    count: Annotated[int, Query(ge=1, le=500)] = 50,
    until: Annotated[int | None, Query(ge=0, le=LARGEST, description="Default: the last.")] = None,
) -> Response:
    """The events of `count` steps, up to and with step `until`."""
    first, total, events = serving.office.steps(id, count, until)
    lines = b",".join(entry_of(event, serving.office.writer).line for event in events)
    body = b'{"first_step":%d,"steps":%d,"events":[%b]}' % (first, total, lines)
    return Response(body, media_type="application/json")


@router.get(
    "/{id}/events",
    response_class=Response,
    responses={
        200: {"content": {EventStream.media_type: {}}},
        204: {"description": "To `Last-Event-ID`: the goal rests, and there is no more."},
    },
)
async def stream_events(
    serving: Serving,
    id: GoalId,
    after: After = 0,
    follow: Follow = False,
    last_event_id: Annotated[int | None, Header(ge=0, le=LARGEST)] = None,
) -> Response:
    """Each event as `data`, with its `seq` as `id`, until the goal rests. Also as a WebSocket."""
    goal = (await run_in_threadpool(serving.office.find, id)).id
    if last_event_id is not None:
        after = last_event_id
        # An EventSource connects again whenever a stream ends, until it gets a 204.
        if not follow and await _is_over(serving, goal, after):
            return Response(status_code=204)
    return EventStream(_frames(serving, goal, after, follow), headers={"X-Accel-Buffering": "no"})


async def _is_over(context: Context, goal: str, after: int) -> bool:
    details = await run_in_threadpool(context.office.report, goal)
    return details.state not in UNDER_WAY and details.last_seq <= after


async def _frames(context: Context, goal: str, after: int, follow: bool) -> AsyncIterator[bytes]:
    following = context.feed.follow(goal, after, forever=follow, idle_s=_KEEP_ALIVE_S)
    try:
        async with aclosing(following) as batches:
            async for batch in batches:
                frames = (b"id: %d\ndata: %b\n\n" % (event.seq, line) for event, line in batch)
                yield b"".join(frames) or b": idle\n\n"
        if context.feed.is_closed:
            raise ApiError(503, "The server is stopping. Go on from your last `seq`.", "stopping")
    except (RxError, ApiError) as error:
        yield b"event: error\ndata: %b\n\n" % ApiError.of(error).body().model_dump_json().encode()


@router.websocket("/{id}/events")
async def send_events(
    socket: WebSocket, serving: Serving, id: str, after: After = 0, follow: Follow = False
) -> None:
    goal = (await run_in_threadpool(serving.office.find, id)).id
    await socket.accept()
    sending = asyncio.create_task(_send(socket, serving, goal, after, follow))
    try:
        while (await socket.receive())["type"] != "websocket.disconnect":
            pass
    finally:
        sending.cancel()


async def _send(socket: WebSocket, context: Context, goal: str, after: int, follow: bool) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the second, for a socket that has closed
        try:
            async with aclosing(context.feed.follow(goal, after, forever=follow)) as batches:
                async for batch in batches:
                    for entry in batch:
                        await socket.send_text(entry.line.decode())
        except RxError:
            await socket.close(_FAULT, "The log could not be read.")
        else:
            await socket.close(_RESTART if context.feed.is_closed else _AT_REST)

"""`/v1/goals`: start, list, show and steer."""

import asyncio
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Path, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field

from rx.app.home import QUEUED, STATES
from rx.app.serving.details import UNDER_WAY, Details, Row
from rx.app.serving.orders import Order
from rx.app.serving.reports import Diff
from rx.server.context import Serving

router = APIRouter(prefix="/v1/goals", tags=["goals"])

LARGEST = 10**12
_STATES: list[Any] = [QUEUED, *STATES]
State = Annotated[
    str, Field(pattern=f"^({'|'.join(_STATES)})$", json_schema_extra={"enum": _STATES})
]
GoalId = Annotated[str, Path(description="The goal's ID, or a unique prefix of it.")]
Text = Annotated[str, Field(min_length=1)]
MaxSteps = Annotated[int, Field(ge=1, le=LARGEST, description="Up to the server's own limit.")]
CallId = Annotated[str, Field(description="The `call` in `waiting`, so that no other is answered.")]


class Body(BaseModel):
    """A field that is not known is refused: it may be one that would have held the goal back."""

    model_config = ConfigDict(extra="forbid", strict=True)


class NewGoal(Body):
    goal: Text
    workspace: Text | None = Field(default=None, description="A served folder, or one within it.")
    check: Text | None = Field(
        default=None, description="A command that the policy lets run unasked."
    )
    max_steps: MaxSteps | None = None
    read_only: bool = False
    isolate: bool = Field(default=False, description="Work in a private copy, for `rx apply`.")
    flow: Text | None = None
    profile: Text | None = None
    model: Text | None = Field(default=None, description="One that the user has configured.")


class Message(Body):
    text: Text


class Approval(Body):
    call: CallId
    always: bool = Field(default=False, description="Such calls too, for the rest of the goal.")


class Denial(Body):
    call: CallId
    reason: str = ""


class Resumption(Body):
    message: Text | None = Field(default=None, description="A finished goal needs one.")
    max_steps: MaxSteps | None = None


class Forking(Body):
    at: Annotated[int, Field(ge=0, le=LARGEST)] | None = Field(
        default=None, description="After this step."
    )
    message: Text | None = None
    start: bool = Field(default=False, description="Resume the fork at once.")


class Goals(BaseModel):
    data: list[Row]
    has_more: bool


@router.post(
    "", status_code=201, responses={200: {"model": Details, "description": "The key is known."}}
)
def start_goal(
    serving: Serving,
    body: NewGoal,
    response: Response,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Details:
    """Start a goal, or queue it. The same key and body again give the same goal."""
    order = Order(body.goal, **body.model_dump(exclude={"goal"}))
    details, is_new = serving.office.start(order, idempotency_key)
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = f"/v1/goals/{details.id}"
    return details


@router.get("")
def list_goals(
    serving: Serving,
    state: Annotated[list[State] | None, Query()] = None,
    contains: str = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0,
) -> Goals:
    """The served folders' goals, whoever started them, the latest first."""
    rows, has_more = serving.office.goals(state or (), contains, limit, offset)
    return Goals(data=rows, has_more=has_more)


@router.get("/{id}")
async def show_goal(
    serving: Serving,
    id: GoalId,
    wait: Annotated[float, Query(ge=0, le=600, description="Seconds to wait for it to stop.")] = 0,
) -> Details:
    details = await run_in_threadpool(serving.office.report, id)
    if not (wait and details.state in UNDER_WAY):
        return details
    with suppress(TimeoutError):
        await asyncio.wait_for(serving.feed.rest(details.id), wait)
    return await run_in_threadpool(serving.office.report, details.id)


@router.get("/{id}/diff")
def diff_goal(
    serving: Serving, id: GoalId, offset: Annotated[int, Query(ge=0, le=LARGEST)] = 0
) -> Diff:
    """What the goal has changed so far, as a patch in pages."""
    return serving.office.diff(id, offset)


@router.post("/{id}/say")
def say_to_goal(serving: Serving, id: GoalId, body: Message) -> Details:
    """A message for its next step or resume, or the answer to its model's question."""
    return serving.office.say(id, body.text)


@router.post("/{id}/stop")
def stop_goal(serving: Serving, id: GoalId) -> Details:
    """Stop the goal and cancel its command, or take it out of the queue."""
    return serving.office.stop(id)


@router.post("/{id}/approve")
def approve_call(serving: Serving, id: GoalId, body: Approval) -> Details:
    return serving.office.approve(id, body.call, body.always)


@router.post("/{id}/deny")
def deny_call(serving: Serving, id: GoalId, body: Denial) -> Details:
    return serving.office.deny(id, body.call, body.reason)


@router.post("/{id}/resume")
def resume_goal(serving: Serving, id: GoalId, body: Resumption | None = None) -> Details:
    body = body or Resumption()
    return serving.office.resume(id, body.message, body.max_steps)


@router.post("/{id}/fork", status_code=201)
def fork_goal(serving: Serving, id: GoalId, body: Forking | None = None) -> Details:
    """Make a goal with this one's history and files as of a step, in a private copy."""
    body = body or Forking()
    return serving.office.fork(id, body.at, body.message, body.start)

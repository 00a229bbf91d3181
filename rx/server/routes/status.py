"""What the server is, and what it offers."""

from functools import cache
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from rx import __version__
from rx.app.serving.folders import Workspace
from rx.app.serving.searching import Passage, Searcher
from rx.server.context import Context, Serving

router = APIRouter(tags=["server"])


class Health(BaseModel):
    status: Literal["ok"]
    version: str


class Status(BaseModel):
    version: str
    running: int = Field(description="Of the goals that this server has started or resumed.")
    queued: int
    max_goals: int


class Workspaces(BaseModel):
    data: list[Workspace]


class Passages(BaseModel):
    data: list[Passage]


@router.head("/health", operation_id="probe", openapi_extra={"security": [{}]})
@router.get("/health", openapi_extra={"security": [{}]})
async def health() -> Health:
    """The only route that needs no token."""
    return Health(status="ok", version=__version__)


@router.get("/v1/status")
def status(serving: Serving) -> Status:
    dispatcher = serving.office.dispatcher
    running = dispatcher.running()
    queued = len(set(dispatcher.tickets.queued()) - running)
    return Status(
        version=__version__, running=len(running), queued=queued, max_goals=dispatcher.most
    )


@router.get("/v1/workspaces")
def list_workspaces(serving: Serving) -> Workspaces:
    """The served folders, and what a new goal can choose in each. The first is the default."""
    office = serving.office
    return Workspaces(data=[office.writer.masked(dict(w)) for w in office.folders.described()])


@router.get("/v1/memory/search")
def search_memory(
    serving: Serving,
    query: Annotated[str, Query(min_length=1, max_length=10_000)],
    limit: Annotated[int, Query(ge=1, le=20)] = 5,
    workspace: str | None = None,
) -> Passages:
    """Search a served folder's indexed files, past goals and notes."""
    folder, _ = serving.office.folders.place(workspace)
    return Passages(data=_searcher(serving, folder).search(query, limit))


@cache
def _searcher(context: Context, folder: str) -> Searcher:
    office = context.office
    return Searcher(office.folders.rights[folder], office.writer, context.say)

"""The web page, and what only it asks for: a flow's graph, the charts' figures, a file to share."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from rx.app.home import Home
from rx.app.insight.archive import all_facts, priced_by, with_states
from rx.app.serving.charts import Stats, stats_of
from rx.app.serving.graphs import FlowGraph, graph_of
from rx.app.serving.refusals import Conflict
from rx.server.context import Serving
from rx.server.page.document import served_document
from rx.server.page.sharing import shared_page
from rx.server.routes.goals import GoalId

router = APIRouter(tags=["page"])

_MOST_DAYS = 366
# Not as `response_class`, which would have the document call the errors HTML too.
_HTML: dict[str, Any] = {"content": {HTMLResponse.media_type: {"schema": {"type": "string"}}}}


@router.get(
    "/",
    response_class=Response,
    responses={
        200: _HTML,
        401: _HTML | {"description": "The same page, which uses a kept token or asks for one."},
    },
)
def show_page(request: Request) -> HTMLResponse:
    """The page holds no data."""
    page = served_document()
    headers = {"Content-Security-Policy": page.policy, "Cross-Origin-Opener-Policy": "same-origin"}
    if request.state.is_authorised:
        return HTMLResponse(page.html, headers=headers)
    return HTMLResponse(page.html, 401, headers | {"WWW-Authenticate": "Bearer"})


@router.get("/v1/goals/{id}/flow")
def show_flow(serving: Serving, id: GoalId) -> FlowGraph:
    """The goal's flow as a graph, with each stage's state in the latest round."""
    found = serving.office.find(id)
    with serving.office.record(found.id) as record:
        if not record.flow:
            raise Conflict(f"Goal {found.id} has no flow.")
        return graph_of(record.flow, found.state, serving.office.writer)


@router.get("/v1/goals/{id}/html", response_class=Response, responses={200: _HTML})
def export_goal(serving: Serving, id: GoalId) -> HTMLResponse:
    """The goal as one file to share, as `rx show --html` writes it."""
    found = serving.office.find(id)
    if not found.logged:
        raise Conflict(f"Goal {found.id} has not started yet. Wait until it has.")
    with Home() as home:
        page = shared_page(home, found.logged, serving.say)
    saved_as = f'attachment; filename="rx-{found.id}.html"'
    return HTMLResponse(page, headers={"Content-Disposition": saved_as})


@router.get("/v1/stats")
def show_stats(serving: Serving, days: Annotated[int, Query(ge=1, le=_MOST_DAYS)] = 30) -> Stats:
    """Success and cost of the served folders' goals, over the last so many days."""
    office = serving.office
    with Home() as home:
        every = all_facts(home, serving.say)
        goals = with_states(home, [g for g in every if office.is_served(g.workspace, g.id)])
    return stats_of(goals, days, priced_by(office.rights.config().prices), office.writer)

"""`/ingest`: label a request, and have the worker for its kind answer it."""

from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Header
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from rx.app.conversing.offers import ingest_order
from rx.app.serving.office import Office
from rx.app.staging.standing import standing_of
from rx.server.context import Serving
from rx.server.openai.working import require_a_model, require_a_server
from rx.server.routes.goals import Body, Text

router = APIRouter(tags=["goals"])
Intent = Literal["execution", "planning", "analysis", "ambiguous"]  # each is a stage of the flow


class Ingest(Body):
    input: Text


class Ingested(BaseModel):
    intent: Intent
    confidence: float | None = Field(description="The classifier's own. Null if it gave none.")
    response: str = Field(description="The answer, a question back, or why the goal stopped.")
    goal: str
    state: str = Field(description="`waiting` after a question, or before a risky call.")
    verified: bool


@router.post("/ingest")
async def ingest(
    serving: Serving,
    body: Ingest,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Ingested:
    """Run the flow `ingest`. CLASSIFIER_MODEL and WORKER_MODEL name its models."""
    order = ingest_order(body.input)
    goal, _ = await run_in_threadpool(serving.office.start, order, idempotency_key)
    await serving.feed.rest(goal.id)
    require_a_server(serving, goal.id)
    return await run_in_threadpool(_outcome, serving.office, goal.id)


def _outcome(office: Office, goal: str) -> Ingested:
    require_a_model(details := office.report(goal))
    with office.record(goal) as record:
        stages = standing_of(record.flow, details.state)["stages"] if record.flow else []
    visits = [v for stage in stages if stage["name"] == "classifier" for v in stage["visits"]]
    label, asked = visits[-1] if visits else {}, details.waiting
    return Ingested(
        intent=label["next"] if label.get("next") in get_args(Intent) else "ambiguous",
        confidence=(label.get("artifact") or {}).get("confidence"),
        response=asked.reason if asked and asked.is_question else details.result or "",
        goal=goal,
        state=details.state,
        verified=details.verified,
    )

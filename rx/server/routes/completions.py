"""What an OpenAI client asks for."""

import time
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Response
from pydantic import BaseModel

from rx.app.config.layers import AUTO
from rx.app.conversing.offers import PREFIX, offers_of
from rx.app.conversing.talk import is_a_chore
from rx.server.context import Serving
from rx.server.errors import ApiError
from rx.server.openai.passing import passed_through
from rx.server.openai.replies import Reply
from rx.server.openai.requests import ChatRequest
from rx.server.openai.working import worked_out

router = APIRouter(prefix="/v1", tags=["openai"])
_STARTED_AT = int(time.time())


class Model(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "rx"


class Models(BaseModel):
    object: Literal["list"] = "list"
    data: list[Model]


@router.get("/models")
def list_models(serving: Serving) -> Models:
    """The configured models, which pass through, and the names that run a goal."""
    names = [*serving.relay.menu().names, *offers_of(serving.office.folders)]
    return Models(data=[Model(id=name, created=_STARTED_AT) for name in names])


@router.get("/models/{name:path}")
def show_model(serving: Serving, name: str) -> Model:
    for model in list_models(serving).data:
        if model.id == name:
            return model
    message = f"This server has no model {name!r:.100}. GET /v1/models lists them."
    raise ApiError(404, message, "model_not_found", "model")


@router.post(
    "/chat/completions",
    response_class=Response,
    responses={
        200: {
            "description": "OpenAI's `chat.completion`, or with `stream`, its chunks.",
            "content": {
                "application/json": {"schema": {"type": "object"}},
                "text/event-stream": {},
            },
        }
    },
)
async def complete_chat(
    serving: Serving,
    body: ChatRequest,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Response:
    """Ask a configured model; or under `rx/agent`, `rx/FLOW` and `rx/PROFILE`, run a goal."""
    name, asked = body.model, body.completion()
    if name.startswith(PREFIX):
        if not is_a_chore(asked.messages):
            return Reply(body, worked_out(serving, name, asked, idempotency_key))
        name = AUTO
    return Reply(body, passed_through(serving.relay, name, asked, bool(body.stream)))

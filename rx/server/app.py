"""Puts the routes together, behind the guard."""

from typing import Any

from fastapi import FastAPI
from fastapi.routing import APIRoute

from rx import __version__
from rx.server.context import Context
from rx.server.errors import Failure, handle_errors
from rx.server.guard import Admission, Guard
from rx.server.routes import completions, events, goals, ingest, page, status


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The guard asks for the token, so FastAPI knows nothing of it."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        return document


def create_app(context: Context, admission: Admission) -> Guard:
    app = _App(
        title="rx",
        version=__version__,
        summary="Start, follow and steer goals, and reach the configured models.",
        docs_url=None,  # both viewers come from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=_named_after_its_function,
        responses={
            "4XX": {"model": Failure, "description": "The request is refused."},
            "5XX": {"model": Failure, "description": "The model or the store has failed."},
        },
    )
    app.state.context = context
    handle_errors(app)
    for routes in (status, goals, events, completions, ingest, page):
        app.include_router(routes.router)
    return Guard(app, admission)


def _named_after_its_function(route: APIRoute) -> str:
    return route.name

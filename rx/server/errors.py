"""Every fault leaves the server in the shape of OpenAI's errors."""

import os
import re
import sys
from collections.abc import Mapping

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from rx.app.inputs import input_masker
from rx.app.serving.refusals import Conflict, Forbidden, NotFound, Overloaded
from rx.core.errors import GoalBusy, ModelUnavailable, RxError, StoreError, UsageError

_MESSAGE = 4000
# pydantic names each branch of a union that it has tried.
_BRANCH = re.compile(r"str|constrained-\w+|(list|literal|tagged-union)\[.*|ForcedTool")
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_REFUSALS: dict[type[RxError], tuple[int, str]] = {
    NotFound: (404, "not_found"),
    Forbidden: (403, "forbidden"),
    Conflict: (409, "conflict"),
    Overloaded: (429, "queue_full"),
}
# By exit code, which is all that another rx process tells of its error's kind.
_EXITS = {
    UsageError.exit_code: (400, "invalid_request"),
    ModelUnavailable.exit_code: (502, "model_unavailable"),
    GoalBusy.exit_code: (409, "conflict"),
    StoreError.exit_code: (503, "store_unavailable"),
}
_OTHER = 500, "failed"


class Fault(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Failure(BaseModel):
    error: Fault


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        code: str | None = None,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param, self.headers = status, code, param, headers

    @classmethod
    def of(cls, error: Exception) -> "ApiError":
        if isinstance(error, ApiError):
            return error
        if isinstance(error, RxError):
            status, code = _REFUSALS.get(type(error)) or _EXITS.get(error.exit_code, _OTHER)
            return cls(status, str(error), code)
        if isinstance(error, HTTPException):
            message = f"{error.detail}. GET /openapi.json describes the routes."
            return cls(error.status_code, message, headers=error.headers)
        if isinstance(error, RequestValidationError | WebSocketRequestValidationError):
            faults = [(_name(fault["loc"]), fault["msg"]) for fault in error.errors()[:5]]
            message = " ".join(f"{name}: {problem}." for name, problem in faults)
            return cls(400, message, "invalid_request", faults[0][0])
        if os.environ.get("RX_DEBUG") == "1":
            sys.excepthook(type(error), error, error.__traceback__)
        return cls(500, f"Something unexpected went wrong: {error!r:.300}. RX_DEBUG=1 shows where.")

    def body(self) -> Failure:
        usual = "server_error" if self.status >= 500 else "invalid_request_error"
        message = input_masker().mask(str(self)).encode(errors="replace").decode()[:_MESSAGE]
        kind = _TYPES.get(self.status, usual)
        return Failure(error=Fault(message=message, type=kind, param=self.param, code=self.code))

    def response(self) -> JSONResponse:
        return JSONResponse(self.body().model_dump(), self.status, self.headers)


def _name(place: tuple[str | int, ...]) -> str:
    return ".".join(p for p in map(str, place[1:] or place) if not _BRANCH.fullmatch(p))[:200]


def handle_errors(app: FastAPI) -> None:
    async def answer(request: HTTPConnection, error: Exception) -> JSONResponse:
        response = ApiError.of(error).response()
        if response.status_code == 405 and (route := request.scope.get("route")):
            # Starlette names only the first route's methods.
            methods = app.openapi()["paths"].get(route.path_format, route.methods)
            response.headers["Allow"] = ", ".join(sorted(methods)).upper()
        return response

    invalid = RequestValidationError, WebSocketRequestValidationError
    for kind in (ApiError, RxError, HTTPException, *invalid, Exception):
        app.add_exception_handler(kind, answer)

"""Why a request got no answer, as a client over HTTP is told."""

from rx.models.endpoint import Endpoint
from rx.models.explain import cause, explain, next_step
from rx.models.failures import Failure
from rx.models.spec import Spec

# A provider's 401 or 404 would read as the client's own mistake, so those are 502.
_STATUSES = {
    "overflow": (400, "context_length_exceeded"),
    "rate_limit": (429, "rate_limit_exceeded"),
    "quota": (429, "insufficient_quota"),
    "auth": (502, "upstream_auth_failed"),
    "not_found": (502, "upstream_model_not_found"),
    "timeout": (504, "upstream_timeout"),
    **dict.fromkeys(("connection", "gateway", "unavailable"), (503, "model_unavailable")),
    **dict.fromkeys(("bad_request", "image", "no_tools", "signature"), (400, "upstream_refused")),
}
_CLIENTS_STEPS = {
    "overflow": ("messages", "Shorten the conversation, or choose a model with a larger window."),
    "image": ("messages", "Leave the image out, or choose another model."),
    "no_tools": ("tools", "Leave the tools out, or choose another model."),
    "bad_request": (None, "Correct what it names, or choose another model."),
    "rate_limit": (None, "Try again later, or choose another model."),
}


class Fault(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        param: str | None = None,
        *,
        retryable: bool = False,
        wait_s: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message, self.param = status, code, message, param
        self.retryable, self.wait_s = retryable, wait_s

    @property
    def is_the_models(self) -> bool:
        """Otherwise it is this request's, and says nothing of the next."""
        return self.status != 400


def fault_of(failure: Failure, spec: Spec, endpoint: Endpoint) -> Fault:
    status, code = _STATUSES.get(failure.kind, (502, "upstream_error"))
    param, step = _CLIENTS_STEPS.get(failure.kind, (None, ""))
    if failure.kind == "auth":  # its own words may quote a part of the key, which no mask finds
        message = f"The server of {spec.name} refused rx's key. {next_step(failure, spec)}"
    elif step:
        message = f"{cause(failure, spec, endpoint)}\n{step}"
    else:
        message = explain(failure, spec, endpoint)
    return Fault(status, code, message, param, retryable=failure.transient, wait_s=failure.wait_s)

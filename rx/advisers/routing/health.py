"""Which models have failed lately. A new process gives each a fresh chance."""

import math
from typing import NamedTuple

from rx.core.events import ModelFailed

REST_S = 60.0  # the least that a model is left alone after a fault that may pass
OVERFLOW = "overflow"
# By the kind of failure: the cause as `model.routed` names it, and words that follow a name.
_DOWN, _REFUSED = ("down", "is down"), ("refused", "refused the request")
_FAULTS = {
    "auth": ("auth", "refused the key"),
    "quota": ("quota", "is out of quota"),
    "rate_limit": ("rate_limit", "is rate-limited"),
    OVERFLOW: (OVERFLOW, "has too small a window"),
    "not_found": ("down", "was not found"),
    **dict.fromkeys(("bad_request", "image", "no_tools", "refusal", "signature"), _REFUSED),
}


class Trouble(NamedTuple):
    cause: str
    words: str
    until: float = math.inf
    is_owed_retries: bool = False  # they were skipped, as another model stood by


def trouble_of(failure: ModelFailed, skipped_wait_s: float | None, now: float) -> Trouble:
    until = now + max(REST_S, skipped_wait_s or 0) if failure.retryable else math.inf
    return Trouble(*_FAULTS.get(failure.kind, _DOWN), until, skipped_wait_s is not None)


def too_small(now: float) -> Trouble:
    return Trouble(*_FAULTS[OVERFLOW], now + REST_S)


def after_a_reply(troubles: dict[int, Trouble], model: int, now: float) -> dict[int, Trouble]:
    """Troubles pass only once some model has answered, or two dead ones would take turns."""
    return {n: trouble for n, trouble in troubles.items() if n != model and trouble.until > now}

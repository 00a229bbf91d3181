"""Whether a failed request is made again, and after how long."""

import random

from rx.models.failures import Failure

FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 15.0
MAX_TOTAL_WAIT_S = 600.0
# A restart or a rate limit passes in minutes; an error that comes back seven times is no accident.
_PATIENT_RETRIES, _RETRIES = 26, 6
_PASSES_WITH_TIME = ("connection", "gateway", "rate_limit", "unavailable")
# Until a server has answered once, these most likely mean a wrong address.
_RETRIES_AT_THE_START = {"connection": 0, "gateway": 2}


class RetryPolicy:
    def __init__(self) -> None:
        self._reached = False
        self._retries, self._hard_errors, self._waited_s = 0, 0, 0.0

    def succeeded(self) -> None:
        self._reached = True
        self._start_afresh()

    def wait_after(self, failure: Failure) -> float | None:
        """Seconds until the next try, or None to give up."""
        self._reached = self._reached or failure.kind not in _RETRIES_AT_THE_START
        backoff = min(FIRST_WAIT_S * 2**self._retries, LONGEST_WAIT_S) * random.uniform(0.75, 1)
        wait_s = round(backoff if failure.wait_s is None else failure.wait_s, 3)
        self._retries += 1
        self._hard_errors += failure.kind not in _PASSES_WITH_TIME
        self._waited_s += wait_s
        if (
            self._retries > self._allowance(failure)
            or self._hard_errors > _RETRIES
            or self._waited_s > MAX_TOTAL_WAIT_S
        ):
            self._start_afresh()
            return None
        return wait_s

    def _allowance(self, failure: Failure) -> int:
        if not failure.transient:
            return 0
        return _PATIENT_RETRIES if self._reached else _RETRIES_AT_THE_START[failure.kind]

    def _start_afresh(self) -> None:
        self._retries, self._hard_errors, self._waited_s = 0, 0, 0.0

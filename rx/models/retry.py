"""Whether a failed request is made again, and after how long."""

import random
from collections.abc import Callable

from rx.models.failures import Failure

FIRST_WAIT_S, LONGEST_WAIT_S = 0.5, 15.0
MAX_TOTAL_WAIT_S = 600.0
# With no time limit: enough for any hourly rate limit, while a daily one is left to a resume.
MAX_RESET_WAIT_S = 5400.0
# With another model standing by, only a hiccup is sat out.
_RETRIES_BEFORE_A_FALLBACK, _WAIT_BEFORE_A_FALLBACK_S = 2, 30.0
# A restart or a rate limit passes in minutes; an error that comes back seven times is no accident.
_PATIENT_RETRIES, _RETRIES = 26, 6
_RETRIES_AS_HINTED = 5  # after these, a hint of no wait must not use up the rest at once
_PASSES_WITH_TIME = ("connection", "gateway", "rate_limit", "unavailable")
# Until a server has answered once, these most likely mean a wrong address.
_RETRIES_AT_THE_START = {"connection": 0, "gateway": 2}


def _backoff(retries: int) -> float:
    return min(FIRST_WAIT_S * 2.0**retries, LONGEST_WAIT_S) * random.uniform(0.75, 1)


class RetryPolicy:
    """A goal sets `time_left_s` and `has_fallback`. They are asked at each failure."""

    def __init__(self) -> None:
        self.time_left_s: Callable[[], float | None] = lambda: None
        self.has_fallback: Callable[[], bool] = lambda: False
        self.skipped_wait_s: float | None = None  # where the latest failure was left to a fallback
        self._reached = False
        self._start_afresh()

    def succeeded(self) -> None:
        self._reached = True
        self._start_afresh()

    def wait_after(self, failure: Failure) -> float | None:
        """Seconds until the next try, or None to give up."""
        self._reached = self._reached or failure.kind not in _RETRIES_AT_THE_START
        wait_s = _backoff(self._retries) if failure.wait_s is None else failure.wait_s
        if self._retries >= _RETRIES_AS_HINTED:
            wait_s = max(wait_s, _backoff(self._retries - _RETRIES_AS_HINTED))
        wait_s = round(wait_s, 3)
        self._retries += 1
        self._hard_errors += failure.kind not in _PASSES_WITH_TIME
        self._waited_s += wait_s
        retries = self._is_worth_waiting(failure)
        self.skipped_wait_s = wait_s if retries and self._is_left_to_a_fallback(failure) else None
        if retries and self.skipped_wait_s is None:
            return wait_s
        self._start_afresh()
        return None

    def _is_worth_waiting(self, failure: Failure) -> bool:
        if self._retries > self._allowance(failure) or self._hard_errors > _RETRIES:
            return False
        left_s = self.time_left_s()
        if failure.wait_s and left_s is not None and failure.wait_s >= left_s:
            failure.message = f"(--max-time leaves {max(left_s, 0):.0f} s) {failure.message}"
            return False
        if failure.wait_s is None or failure.kind != "rate_limit":
            return self._waited_s <= MAX_TOTAL_WAIT_S
        return left_s is not None or self._waited_s <= MAX_RESET_WAIT_S

    def _is_left_to_a_fallback(self, failure: Failure) -> bool:
        is_hiccup = (
            self._retries <= _RETRIES_BEFORE_A_FALLBACK
            and self._waited_s <= _WAIT_BEFORE_A_FALLBACK_S
            and failure.kind != "timeout"  # that has taken minutes already
        )
        return not is_hiccup and self.has_fallback()

    def _allowance(self, failure: Failure) -> int:
        if not failure.transient:
            return 0
        return _PATIENT_RETRIES if self._reached else _RETRIES_AT_THE_START[failure.kind]

    def _start_afresh(self) -> None:
        self._retries, self._hard_errors, self._waited_s = 0, 0, 0.0

"""Ends a run whose check keeps failing in the same way."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from rx.core.events import Payload, StopRequested
from rx.core.history import Message
from rx.core.state import State

# An option: the digest of `failed_checks` when the model at work took over from a stuck one.
FORGIVEN = "checks_forgiven"

# What differs between two runs of one failing check, though nothing has changed.
_NOISE = r"""(?xi)
      (?<![\d.,])\d+(?:[.,]\d+)?\ ?(?:[nuµm]?s|secs?|(?:milli)?seconds?|m(?=\s?\d)|min(?:ute)?s?)\b
    | (?<![\d.,])\d+m(?=\d)
    | \d{4}-\d\d-\d\d[T\ ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?
    | (?<![\w.:])\d{1,2}:\d\d:\d\d(?:[.,]\d+)?
    | (?<=[(\[])\d\d?:\d\d(?:\.\d+)?(?=[)\]<])
    | \b(?:duration|elapsed|time|took|real|user|sys)(?:_\w+)?["':=\s]+\d+(?:[.:]\d+)*
    | \b0x[0-9a-f]{6,}\b
    | \bseed[:=\s]+\d+
    | \bpytest-\d+\b
    | /tmp\.?\w{6,}
    | (?<=[/.])c\d+(?=\.\w)  # the file that holds a call's whole output
    | ={3,}|-{3,}  # rules, whose length follows the timing printed in them
"""


def without_timings(output: str) -> str:
    return re.sub(_NOISE, "#", output)


class CheckProgress:
    def __init__(self, max_checks: int) -> None:
        self._max_checks = max_checks
        self._cleared = ""  # the failures last looked at, so that other steps cost nothing

    def advise(self, state: State) -> Sequence[Payload]:
        if state.ending or state.failed_checks.digest == self._cleared:
            return ()
        failures = list(islice(_own_failures(state), self._max_checks))
        if len(failures) < self._max_checks or len({without_timings(f.text) for f in failures}) > 1:
            self._cleared = state.failed_checks.digest
            return ()
        how = f" {len(failures)} times in a row with no progress" if len(failures) > 1 else ""
        return [StopRequested("failed", f"The check failed{how}.", "checks")]


def _own_failures(state: State) -> Iterator[Message]:
    forgiven = state.settings and state.settings.options.get(FORGIVEN)
    link = state.failed_checks
    while link.before and link.last and link.digest != forgiven:
        yield link.last
        link = link.before

"""A flow's decisions and observations, each of which is logged once and read from then on.

A walk that meets what is logged takes it from there. So a resume, like a replay, walks from the
start and does nothing again.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from rx.core.events import Event, Json, Other
from rx.core.replay import Divergence

STARTED, JUDGED, ROUTED = "stage.started", "stage.judged", "stage.routed"
PROPOSED, RANKED, FINISHED = "stage.proposed", "stage.ranked", "stage.finished"
FORKED, MEASURED, MERGED = "stage.forked", "stage.measured", "stage.merged"
# Only the kernel's fields have declared types. A wrong value elsewhere shows as one of these.
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, ArithmeticError)
_WORDING = ("reason", "when")  # a later rx may put these better


class Ledger:
    """Each run's entries are in an order of their own, which no other thread's timing changes."""

    def __init__(
        self, past: Mapping[str, Sequence[Event]], log: Callable[[str, Other], None]
    ) -> None:
        self._past, self._log = past, log
        self._read = Counter[str]()

    def decide(self, run: str, kind: str, /, **data: object) -> Json:
        """What follows from the entries before it, and so has to be what the log says."""
        if (logged := self._next(run, kind)) is None:
            self._log(run, Other(kind, data))
            return data
        for name, value in data.items():
            if name not in _WORDING and (theirs := logged.data.get(name)) != value:
                why = f"{kind} has {name} {theirs!r:.80}, but the flow gives {value!r:.80}"
                raise Divergence(logged.seq, why)
        return logged.data

    def observe(self, run: str, kind: str, look: Callable[[], Json]) -> Json:
        if logged := self._next(run, kind):
            return logged.data
        self._log(run, Other(kind, data := look()))
        return data

    def _next(self, run: str, kind: str) -> Event | None:
        entries, number = self._past.get(run, ()), self._read[run]
        self._read[run] += 1
        if number >= len(entries):
            return None
        if entries[number].type != kind:
            why = f"the log has {entries[number].type} where {kind} follows"
            raise Divergence(entries[number].seq, why)
        return entries[number]

    def first_unread(self) -> Event | None:
        left = (
            past[self._read[run]] for run, past in self._past.items() if past[self._read[run] :]
        )
        return min(left, key=lambda event: event.seq, default=None)

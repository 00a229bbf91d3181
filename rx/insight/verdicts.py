"""How good a goal's work is, and who says so. The model's own `done` is never a source."""

from typing import NamedTuple

from rx.core.events import Json

JUDGED = "goal.judged"
TEST, CHECK, USER, MODEL = "test", "check", "user", "model"
MODEL_LABELLED = "model-labelled"
# A benchmark's hidden test is the stricter of a goal's two checks.
SOURCES = (TEST, CHECK, USER, MODEL)

Verdicts = dict[str, float]
"""Each source's latest score, from 0 to 1."""


class Quality(NamedTuple):
    score: float
    source: str

    @property
    def label(self) -> str:
        return MODEL_LABELLED if self.source == MODEL else self.source


def quality_of(verdicts: Verdicts) -> Quality | None:
    for source in SOURCES:
        if source in verdicts:
            return Quality(verdicts[source], source)
    return None


def by_the_check(stop: Json, check: str | None) -> float | None:
    """Of a `run.stopped`. An outage, a wait or a Ctrl-C says nothing about the work."""
    if stop.get("verified"):
        return 1.0
    return 0.0 if check and stop["reason"] in ("failed", "limit") else None

"""Which goals a figure or an export is about."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from rx.insight.facts import Facts, ModelUse
from rx.insight.verdicts import CHECK, USER

VERIFIED, GOOD, BAD = "verified", "good", "bad"
NO_FLOW = "none"


class Selection(NamedTuple):
    """A goal has to meet each field that is set, by any of its values."""

    since: float = -math.inf
    until: float = math.inf
    models: Sequence[str] = ()  # globs over a model's label, its name and its provider
    flows: Sequence[str] = ()
    outcomes: Sequence[str] = ()
    kinds: Sequence[str] = ()
    workspace: str | None = None

    def covers(self, at: float) -> bool:
        return self.since <= at < self.until

    def names(self, *names: str) -> bool:
        globs = (glob.lower() for glob in self.models)
        return not self.models or any(fnmatchcase(n.lower(), g) for g in globs for n in names)

    def narrowed(self, goals: Iterable[Facts]) -> Iterator[Facts]:
        """The goals that match, each with only the calls that do."""
        is_partial = self.models or (self.since, self.until) != (-math.inf, math.inf)
        for goal in filter(self._admits, goals):
            if not is_partial:
                yield goal
                continue
            sittings = list(filter(self.covers, goal.sittings))
            models = [use for use in goal.models if self._counts(use)]
            if models or (sittings and not self.models):
                tools = [use for use in goal.tools if self.covers(use.at)]
                # A verdict belongs to the time of the last work, which it is about.
                verdicts = goal.verdicts if self.covers(goal.sittings[-1]) else {}
                yield goal._replace(
                    sittings=sittings, verdicts=verdicts, models=models, tools=tools
                )

    def _counts(self, use: ModelUse) -> bool:
        return self.covers(use.at) and self.names(use.model, use.name, use.provider)

    def _admits(self, goal: Facts) -> bool:
        return (
            (not self.flows or (goal.flow or NO_FLOW) in self.flows)
            and (not self.kinds or goal.kind in self.kinds)
            and self.workspace in (None, goal.workspace)
            and (not self.outcomes or not _outcomes_of(goal).isdisjoint(self.outcomes))
        )


def _outcomes_of(goal: Facts) -> set[str | None]:
    rated = {1.0: GOOD, 0.0: BAD}.get(goal.verdicts.get(USER, -1))
    return {goal.state, rated, VERIFIED if goal.verdicts.get(CHECK) else None}

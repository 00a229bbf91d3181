"""Sums one model's scores up."""

from collections.abc import Callable, Sequence
from typing import Any

from rx.app.bench.goals import Score
from rx.bench.statistics import Estimate, Groups, mean, rate
from rx.core.events import Json

_MEANS = ("steps", "input_tokens", "output_tokens", "seconds", "cost", "joules")


def sum_up(scores: Sequence[Score]) -> Json:
    """Rates, and means a run. A figure that one run lacks is None: a part would mislead."""
    by_goal: dict[str, list[Score]] = {}
    for score in scores:
        by_goal.setdefault(score.goal, []).append(score)

    def estimate(field: str, how: Callable[[Groups], Estimate]) -> Any:
        groups = [[getattr(score, field) for score in runs] for runs in by_goal.values()]
        return None if any(None in group for group in groups) else how(groups)._asdict()

    return {
        "goals": len(by_goal),
        "runs": len(scores),
        "solved": {"count": sum(s.solved for s in scores)} | estimate("solved", rate),
        "false_claims": {"count": sum(s.false_claim for s in scores)}
        | estimate("false_claim", rate),
        **{field: estimate(field, mean) for field in _MEANS},
    }

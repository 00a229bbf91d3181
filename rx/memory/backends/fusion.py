"""Makes one ranking of several."""

from collections.abc import Iterable, Sequence

from rx.memory.passages import Ranking


def by_score(rankings: Iterable[Ranking]) -> Ranking:
    """For those of one kind of index, whose scores compare."""
    return sorted((found for ranking in rankings for found in ranking), key=lambda found: -found[1])


def by_rank(rankings: Sequence[Ranking], k: int) -> Ranking:
    """Reciprocal rank fusion: each ranking gives a passage 1 / (k + its rank, from 1)."""
    if len(rankings) == 1:
        return rankings[0]
    scores: dict[int, float] = {}
    for ranking in rankings:
        for rank, (number, _) in enumerate(ranking, 1):
            scores[number] = scores.get(number, 0.0) + 1 / (k + rank)
    return by_score([list(scores.items())])

"""Learns which model earns the most for each kind of goal: a discounted UCB bandit.

It has no randomness, so the same history always gives the same choice, and the reason is the
arithmetic. Old rewards fade, which is how it follows a model that gets better or worse.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

RULES, LEARNED, EXPLORE = "rules", "learned", "explore"
_OTHER_KINDS = 0.1  # how much a goal of another kind ages a reward
_UNTRIED = 0.75  # what is expected of a model with no record: the user has listed it
_PRIOR_GOALS = 1.0  # what a model's record on other kinds counts for
_SPREAD = 0.5  # the most that a reward between 0 and 1 can deviate
_OPTIMISM = 0.5  # in deviations
_HEAD_START = 0.1  # of the rules' choice, in its challenger's deviations
_LATELY = 10


class Past(NamedTuple):
    """A goal. `rewards` are by model, and empty unless it was rated."""

    kind: str
    rewards: dict[str, float]
    has_check: bool = True
    cause: str | None = None  # of the first choice of `-m auto`


class Temper(NamedTuple):
    explore: float = 0.2  # the largest share of routed goals
    half_life: int = 30  # in goals of one kind


class Belief(NamedTuple):
    reward: float
    doubt: float  # one deviation
    goals: int  # rated ones of this kind
    elsewhere: int  # and of other kinds

    @property
    def hope(self) -> float:
        return self.reward + _OPTIMISM * self.doubt


class Choice(NamedTuple):
    model: str
    cause: str
    why: str


class _Sum:
    def __init__(self) -> None:
        self.goals, self.weight, self.total = 0, 0.0, 0.0

    def add(self, reward: float, weight: float) -> None:
        self.goals += 1
        self.weight += weight
        self.total += weight * reward


class Bandit:
    def __init__(self, history: Sequence[Past], temper: Temper) -> None:
        """`history` has the latest goal first."""
        self._history, self._temper = history, temper
        self._cells: dict[tuple[str, str], _Sum] = defaultdict(_Sum)
        self._models: dict[str, _Sum] = defaultdict(_Sum)
        later, rated = Counter[str](), 0
        for past in history:
            if past.rewards:
                age = later[past.kind] + _OTHER_KINDS * (rated - later[past.kind])
                weight = 0.5 ** (age / temper.half_life)
                for model, reward in past.rewards.items():
                    self._cells[past.kind, model].add(reward, weight)
                    self._models[model].add(reward, weight)
                later[past.kind] += 1
                rated += 1

    def belief(self, kind: str, model: str) -> Belief:
        here, anywhere = self._cells[kind, model], self._models[model]
        prior = (anywhere.total - here.total + _UNTRIED) / (anywhere.weight - here.weight + 1)
        weight = here.weight + _PRIOR_GOALS
        reward = (here.total + _PRIOR_GOALS * prior) / weight
        doubt = _SPREAD / math.sqrt(here.weight + 1)
        return Belief(reward, doubt, here.goals, anywhere.goals - here.goals)

    def may_explore(self, has_check: bool) -> bool:
        """Only where the result will be known, and not too soon after the last try."""
        if not self._temper.explore:
            return False
        if not has_check:
            unchecked = [past for past in self._history if not past.has_check][:_LATELY]
            if 2 * sum(bool(past.rewards) for past in unchecked) <= len(unchecked):
                return False
        between = math.ceil(round(1 / self._temper.explore, 9)) - 1
        return EXPLORE not in [past.cause for past in self._history if past.cause][:between]

    def choose(self, kind: str, models: Sequence[str], *, may_explore: bool) -> Choice:
        """`models` starts with the rules' choice."""
        beliefs, ruled = {model: self.belief(kind, model) for model in models}, models[0]
        tried = [model for model, b in beliefs.items() if b.goals or b.elsewhere]
        if not tried:
            return Choice(ruled, RULES, "")

        def merit(model: str) -> float:
            return beliefs[model].reward - _HEAD_START * beliefs[model].doubt * (model != ruled)

        best, hopeful = max([ruled, *tried], key=merit), max(models, key=lambda m: beliefs[m].hope)
        if may_explore and hopeful != best:
            why = (
                f"it may do better than {best} at {kind} goals, so it gets a try "
                f"({_in_words(beliefs[hopeful])}, against {_in_words(beliefs[best])})"
            )
            return Choice(hopeful, EXPLORE, why)
        if best == ruled:
            record = f" ({_in_words(beliefs[best])})" if beliefs[best].goals else ""
            return Choice(ruled, RULES, f"no other has done clearly better at {kind} goals{record}")
        why = (
            f"it promises the best reward for {kind} goals ({_in_words(beliefs[best])}), "
            f"ahead of the rules' choice {ruled} ({_in_words(beliefs[ruled])})"
        )
        return Choice(best, LEARNED, why)


def _in_words(belief: Belief) -> str:
    if belief.goals:
        return f"{belief.reward:.2f} after {belief.goals} such goal{'s' * (belief.goals != 1)}"
    return f"{belief.reward:.2f} going by other kinds" if belief.elsewhere else "untried"

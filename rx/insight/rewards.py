"""What a goal earned its model. Every reward lies between 0 and 1, and more is better."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from rx.core.errors import UsageError
from rx.host.registry import BrokenPlugin, Registry
from rx.insight.facts import Facts, ModelUse
from rx.insight.verdicts import quality_of
from rx.plugins.kinds import Outcome, Reward
from rx.plugins.loading import described

QUALITY, COMPOSITE = "quality", "composite"
WEIGHTS: Mapping[str, float] = MappingProxyType({QUALITY: 1.0, "cost": 0.25, "latency": 0.1})
Priced = Callable[[ModelUse], float | None]
Score = Callable[[Outcome], float | None]


class Usual(NamedTuple):
    """What a goal may take, and still earn half of that reward."""

    time: float = 120.0
    cost: float = 0.10
    joules: float = 10_000.0


def built_in(usual: Usual) -> list[Reward]:
    def thrift(spent: float | None, half: float) -> float | None:
        return None if spent is None else half / (half + spent)

    return [
        Reward(lambda outcome: outcome.quality, QUALITY),
        Reward(lambda outcome: thrift(outcome.seconds, usual.time), "latency"),
        Reward(lambda outcome: thrift(outcome.cost, usual.cost), "cost"),
        Reward(lambda outcome: thrift(outcome.joules, usual.joules), "energy"),
    ]


class Rewards:
    def __init__(self, registry: Registry[Reward], weights: Mapping[str, float]) -> None:
        self.weights = {name: weight for name, weight in weights.items() if weight}
        self._registry, self._whole = registry, sum(self.weights.values())
        if unknown := [name for name in self.weights if name not in registry]:
            known = ", ".join(entry.name for entry in registry.entries())
            raise UsageError(f"[rewards] names `{unknown[0]}`, which is no reward. Use {known}.")
        if not self.weights:
            raise UsageError("[rewards] gives every reward the weight 0. Raise one, as `quality`.")
        self._weighted = [registry.get(name) for name in self.weights]

    def composite(self, outcome: Outcome) -> float | None:
        """The weighted mean. A part that is not known takes nothing off, but quality must be."""
        if outcome.quality is None:
            return None
        parts = ((self.weights[each.name], _score(each, outcome)) for each in self._weighted)
        return 1 - sum(w * (1 - part) for w, part in parts if part is not None) / self._whole

    def each(self, outcome: Outcome) -> dict[str, float | None]:
        """The built-in ones, the user's that have a weight, and the composite."""
        rewards = [self._registry.get(reward.name) for reward in built_in(Usual())]
        scores = {reward.name: _score(reward, outcome) for reward in (*rewards, *self._weighted)}
        return scores | {COMPOSITE: self.composite(outcome)}


def _score(reward: Reward, outcome: Outcome) -> float | None:
    try:
        score = reward.function(outcome)
        if not (score is None or (isinstance(score, int | float) and 0 <= score <= 1)):
            raise ValueError(f"it returned {score!r:.60}, not None or a number from 0 to 1")
    except (Exception, SystemExit) as error:
        raise BrokenPlugin(
            f"The reward {reward.name} failed: {described(error)}. "
            "Mend it, or take it out of [rewards]."
        ) from error
    return score


def outcome_of(facts: Facts, priced: Priced) -> Outcome:
    """Of the whole goal."""
    uses = [use for use in facts.models if not use.is_judge]
    return _outcome(facts, _busiest(facts), uses, facts.seconds, priced)


def earnings(facts: Facts, priced: Priced) -> Iterator[Outcome]:
    """What a rated goal says about models. One that got stuck has failed, whoever finished.

    The verdict goes to the model that finished, but only if it did most of the remaining work.
    """
    if not facts.verdicts or facts.copied_steps:  # a fork's outcome is partly its parent's doing
        return
    uses, seconds = [use for use in facts.models if not use.is_judge], facts.seconds
    for model in facts.stuck:
        own = [use for use in uses if use.model == model]
        seconds -= (lost := sum(sum(use.latencies) for use in own) / 1000)
        yield _outcome(facts, model, own, lost, priced)._replace(quality=0.0)
    was_starved = facts.stuck and facts.state == "limit"  # the others had used its budget up
    if facts.finisher and facts.finisher == _busiest(facts) and not was_starved:
        rest = [use for use in uses if use.model not in facts.stuck]
        yield _outcome(facts, facts.finisher, rest, max(seconds, 0), priced)


def _busiest(facts: Facts) -> str:
    """Of the models that did not get stuck. A tie goes to the one that finished."""
    steps = {facts.finisher: 0}
    for use in facts.models:
        if use.model not in facts.stuck:
            steps[use.model] = steps.get(use.model, 0) + use.steps
    return max(steps, key=steps.__getitem__)


def _outcome(
    facts: Facts, model: str, uses: Sequence[ModelUse], seconds: float, priced: Priced
) -> Outcome:
    """A figure that one call lacks is None: a part would make its model look frugal."""
    quality, costs = quality_of(facts.verdicts), [priced(use) for use in uses if use.counted]
    is_counted = not any(use.uncounted for use in uses)
    is_metered = any(use.metered for use in uses) and not any(use.unmetered for use in uses)
    return Outcome(
        facts.id,
        facts.kind,
        model,
        quality.score if quality else None,
        quality.label if quality else None,
        sum(use.steps for use in uses),
        seconds,
        sum(use.input_tokens for use in uses) if is_counted else None,
        sum(use.output_tokens for use in uses) if is_counted else None,
        sum(filter(None, costs)) if is_counted and None not in costs else None,
        sum(use.joules for use in uses) if is_metered else None,
    )

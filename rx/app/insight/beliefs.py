"""What learned routing believes of each model, for each kind of goal."""

from collections.abc import Iterator, Sequence

from rx.advisers.routing.needs import KINDS, Need
from rx.advisers.routing.rules import Candidate, by_rules
from rx.app.config.layers import Config
from rx.app.insight.archive import priced_by
from rx.app.insight.learning import bandit_of, known_as
from rx.core.events import Json
from rx.insight.facts import Facts
from rx.insight.rewards import Rewards, earnings
from rx.insight.verdicts import MODEL_LABELLED


def columns_of(rewards: Rewards) -> list[str]:
    parts = (f"{part}_reward" for part in rewards.weights)
    return [
        "kind",
        "model",
        "goals",
        "model_labelled",
        "reward",
        "doubt",
        *parts,
        "chosen",
        "by_rules",
    ]


def beliefs(goals: Sequence[Facts], rewards: Rewards, config: Config) -> Iterator[Json]:
    """Of the listed models, or with no list of all that were rated, for kinds that were."""
    bandit, priced = bandit_of(goals, rewards, config), priced_by(config.prices)
    rated = [outcome for goal in goals for outcome in earnings(goal, priced)]
    listed = _candidates(goals, config)
    names = [each.name for each in listed] or sorted({outcome.model for outcome in rated})
    for kind in (kind for kind in KINDS if any(outcome.kind == kind for outcome in rated)):
        ruled = chosen = None
        if pick := by_rules(Need((kind,), 0, False, True), listed):
            ruled = names[pick.number]
            offered = list(dict.fromkeys([ruled, *names]))
            chosen = bandit.choose(kind, offered, may_explore=False).model
        for name in names:
            belief = bandit.belief(kind, name)
            own = [outcome for outcome in rated if (outcome.kind, outcome.model) == (kind, name)]
            is_tried, scores = belief.goals or belief.elsewhere, list(map(rewards.each, own))
            yield {
                "kind": kind,
                "model": name,
                "goals": belief.goals,
                "model_labelled": sum(each.quality_from == MODEL_LABELLED for each in own),
                "reward": round(belief.reward, 4) if is_tried else None,
                "doubt": round(belief.doubt, 4) if is_tried else None,
                **{
                    f"{part}_reward": _mean([each[part] for each in scores])
                    for part in rewards.weights
                },
                "chosen": name == chosen,
                "by_rules": name == ruled,
            }


def _mean(scores: Sequence[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return round(sum(known) / len(known), 4) if known else None


def _candidates(goals: Sequence[Facts], config: Config) -> list[Candidate]:
    """From the config alone: a look at figures needs no key, and asks no server."""
    named = {known_as(entry.model, goals): entry for entry in config.models}
    return [
        Candidate(number, name, entry.good_for, tools=entry.tools)
        for number, (name, entry) in enumerate(named.items())
    ]

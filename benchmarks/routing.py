"""Learned routing against simulated models of known skill and price.

    python -m benchmarks.routing [--seeds 100] [--goals 200]

The rules, the bandit and the rewards are rx's own. A policy is scored by the expected reward of
its choices, so that its luck does not count, while the bandit learns from the luck alone.
"""

import argparse
import math
import random
from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from rx.advisers.routing.bandit import EXPLORE, Bandit, Past, Temper
from rx.advisers.routing.needs import Need
from rx.advisers.routing.rules import Candidate, by_rules
from rx.host.registry import Registry
from rx.insight.rewards import WEIGHTS, Rewards, Usual, built_in
from rx.plugins.kinds import Outcome

KINDS = ("question", "plan", "code", "debug", "write", "shell")
USUAL = Temper()
_POLICIES = ("learned", "rules", "random")
REWARDS = Rewards(Registry("reward", built_in(Usual())), WEIGHTS)


class Model(NamedTuple):
    name: str
    cost: float  # a goal, in dollars
    seconds: float
    skill: dict[str, float]  # the chance of passing the check, by kind
    good_for: tuple[str, ...] = ()


World = Sequence[Model]


def _model(name: str, cost: float, seconds: float, *skill: float, good_for: str = "") -> Model:
    return Model(name, cost, seconds, dict(zip(KINDS, skill, strict=True)), tuple(good_for.split()))


# The list is a sensible user's: the free model for anything, and the dear one for hard kinds.
TYPICAL: World = (
    _model("small", 0.0, 60, 0.90, 0.20, 0.35, 0.15, 0.85, 0.55),
    _model("coder", 0.03, 40, 0.70, 0.40, 0.90, 0.65, 0.45, 0.90),
    _model("large", 0.40, 60, 0.95, 0.90, 0.92, 0.92, 0.95, 0.92, good_for="plan debug"),
)


def random_world(rng: random.Random) -> World:
    """Two to five models. Dearer ones tend to be abler, and each has its strengths."""
    hardness, models = {kind: rng.gauss(0, 1) for kind in KINDS}, []
    sizes = sorted(rng.random() for _ in range(rng.randint(2, 5)))
    for number, size in enumerate(sizes):
        ability = 3 * size - 0.5 + rng.gauss(0, 0.5)
        odds = (ability - hardness[kind] + rng.gauss(0, 1) for kind in KINDS)
        skill = (1 / (1 + math.exp(-each)) for each in odds)
        hard = "plan debug" if size == sizes[-1] else ""
        cost, seconds = 0.005 * 100**size, rng.uniform(20, 120)
        models.append(_model(f"m{number}", cost, seconds, *skill, good_for=hard))
    return models


def reward(model: Model, kind: str, quality: float, size: float = 1.0) -> float:
    seconds, cost = model.seconds * size, model.cost * size
    outcome = Outcome("", kind, model.name, quality, "check", 1, seconds, None, None, cost, None)
    return REWARDS.composite(outcome) or 0.0


def expected(model: Model, kind: str) -> float:
    return reward(model, kind, model.skill[kind])  # the composite is linear in quality


def by_the_rules(world: World, kind: str) -> Model:
    candidates = [Candidate(n, model.name, model.good_for) for n, model in enumerate(world)]
    pick = by_rules(Need((kind,), 0, False, True), candidates)
    assert pick
    return world[pick.number]


class Step(NamedTuple):
    kind: str
    model: str
    explored: bool
    earned: dict[str, float]  # expected, by policy


def simulate(
    world_at: Callable[[int], World], goals: int, seed: int, temper: Temper = USUAL
) -> list[Step]:
    rng, history, steps = random.Random(seed), list[Past](), []
    for number in range(goals):
        world, kind = world_at(number), rng.choice(KINDS)
        ruled, bandit = by_the_rules(world, kind), Bandit(history, temper)
        offered = {model.name: model for model in (ruled, *world)}
        choice = bandit.choose(kind, list(offered), may_explore=bandit.may_explore(True))
        model = offered[choice.model]
        got = reward(model, kind, rng.random() < model.skill[kind], rng.lognormvariate(0, 0.5))
        history.insert(0, Past(kind, {model.name: got}, True, choice.cause))
        alone = {each.name: expected(each, kind) for each in world}
        earned = {"learned": alone[model.name], "rules": alone[ruled.name]}
        earned |= {"oracle": max(alone.values()), "random": fmean(alone.values())}
        steps.append(Step(kind, model.name, choice.cause == EXPLORE, earned | alone))
    return steps


def shares(steps: Sequence[Step]) -> dict[str, float]:
    """Of the oracle's reward. `best single` is known only in hindsight."""
    totals = {name: sum(step.earned[name] for step in steps) for name in steps[0].earned}
    oracle = totals.pop("oracle")
    alone = max(v for name, v in totals.items() if name not in _POLICIES)
    return {name: total / oracle for name, total in (totals | {"best single": alone}).items()}


def steady(world: World) -> Callable[[int], World]:
    return lambda number: world


def after_a_change(number: int) -> World:
    """At goal 200 the coder gets much worse, and the small model much better."""
    small, coder, large = TYPICAL
    if number < 200:
        return TYPICAL
    better, worse = dict.fromkeys(KINDS, 0.9), dict.fromkeys(KINDS, 0.2)
    return small._replace(skill=better), coder._replace(skill=worse), large


def _report(title: str, runs: Sequence[Sequence[Step]]) -> None:
    each = [shares(steps) for steps in runs]
    names = [*_POLICIES, *(m.name for m in TYPICAL if m.name in each[0]), "best single"]
    print(f"{title}: " + ", ".join(f"{n} {fmean(run[n] for run in each):.1%}" for n in names))
    reached = sum(run["learned"] >= 0.9 for run in each)
    wins = {n: sum(run["learned"] > run[n] for run in each) for n in ("rules", "best single")}
    explored = fmean(step.explored for steps in runs for step in steps)
    print(
        f"  of {len(each)} seeds, {reached} reach 90%, {wins['rules']} beat the rules and "
        f"{wins['best single']} every single model; {explored:.0%} of goals explore"
    )
    leads = [100 * (run["learned"] - run["best single"]) for run in each]
    if leads[1:]:
        margin = 1.96 * stdev(leads) / math.sqrt(len(leads))
        print(f"  its lead over the best single model: {fmean(leads):+.2f} +/-{margin:.2f} points")


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--goals", type=int, default=200)
    given = parser.parse_args()
    seeds, goals = range(given.first_seed, given.first_seed + given.seeds), given.goals
    worlds = {"typical": lambda seed: TYPICAL, "random": lambda s: random_world(random.Random(~s))}
    for name, make in worlds.items():
        runs = [simulate(steady(make(seed)), goals, seed) for seed in seeds]
        _report(f"{name}, all {goals} goals", runs)
        _report(f"{name}, the last 50", [steps[-50:] for steps in runs])
    changed = [simulate(after_a_change, 400, seed) for seed in seeds]
    for start in (200, 250, 300, 350):
        _report(f"a change at 200, goals {start + 1} on", [s[start : start + 50] for s in changed])


if __name__ == "__main__":
    main()

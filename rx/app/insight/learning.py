"""The rewards that the config asks for, and what past goals have earned by them."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from rx.advisers.routing.bandit import Bandit, Past, Temper
from rx.app.config.layers import Config
from rx.app.insight.archive import priced_by
from rx.core.errors import UsageError
from rx.host.phrases import label_of
from rx.host.registry import Registry
from rx.insight.facts import Facts
from rx.insight.rewards import WEIGHTS, Rewards, Usual, built_in, earnings
from rx.models.providers import EMBEDDED, split_model

LATEST = 2000  # goals. Older rewards have faded, and a goal's start must not wait for them


def rewards_of(config: Config) -> Rewards:
    table, plugins = config.tables("learning"), config.plugins
    usual = Usual(**{n: table[f"usual_{n}"] for n in Usual._fields if f"usual_{n}" in table})
    registry = Registry("reward", built_in(usual))
    registry.extend(partial(plugins.entries, "rewards"), plugins.say)
    return Rewards(registry, {**WEIGHTS, **config.tables("rewards")})


def temper_of(config: Config) -> Temper:
    table = config.tables("learning")
    return Temper(**{name: table[name] for name in Temper._fields if name in table})


def bandit_of(goals: Sequence[Facts], rewards: Rewards, config: Config) -> Bandit:
    priced, history = priced_by(config.prices), []
    for goal in goals:
        scores = ((each.model, rewards.composite(each)) for each in earnings(goal, priced))
        earned = {model: score for model, score in scores if score is not None}
        history.append(Past(goal.kind, earned, goal.has_check, goal.routed))
    return Bandit(history, temper_of(config))


def known_as(listed: str, goals: Sequence[Facts]) -> str:
    """The name under which a listed model's replies are logged. No server is asked."""
    provider, name = split_model(listed)
    if provider and provider.name == EMBEDDED:
        return _embedded_name(name) or listed
    if provider and (name := name or provider.default_model):
        return label_of(provider.name, name)
    # A server alone, or a name alone, stands for the model that it meant last.
    uses = [use for goal in goals for use in goal.models if not use.is_judge]
    if any(use.model == listed for use in uses):
        return listed
    return next((use.model for use in uses if listed in (use.provider, use.name)), listed)


def _embedded_name(name: str | None) -> str | None:
    """It may end in a quantisation that the list leaves out."""
    from rx.models.embedded.fetch import on_this_machine

    with suppress(UsageError, OSError):
        if found := on_this_machine(name):
            return label_of(EMBEDDED, found.name)
    return None

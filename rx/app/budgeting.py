"""Makes a goal's budget from its limits and its model's price."""

from functools import partial

from rx.advisers.budget import BUDGETS, Budget
from rx.app.config.layers import Config
from rx.app.prices import cost_of, has_price
from rx.app.tally import Tally, now
from rx.core import events as ev
from rx.core.errors import UsageError
from rx.core.ports import Say
from rx.host.paths import config_file


def make_budget(
    settings: ev.RunConfigured, config: Config, tally: Tally, say: Say
) -> Budget | None:
    limits = {name: settings.options.get(name) for name in BUDGETS}
    if not any(limits.values()):
        return None
    price = partial(cost_of, prices=config.prices)
    provider, model = settings.model["provider"], settings.model["name"]
    if limits["max_cost"] and not has_price(provider, model, config.prices):
        raise unknown_price(model)
    return Budget(limits, price, lambda: tally.seconds_at(now()), say)


def unknown_price(model: str) -> UsageError:
    return UsageError(
        f"The price of {model} is unknown, so --max-cost can't be kept. In {config_file()}, add "
        f'[prices."{model}"] with input and output in USD a million tokens (0 if it is free).'
    )

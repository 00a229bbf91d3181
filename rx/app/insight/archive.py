"""Every goal's facts, from the cache where it is up to date and else from the log."""

import math
import os
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from typing import cast

from rx import __version__
from rx.advisers.routing.needs import kind_of_goal
from rx.app.config.layers import Config
from rx.app.home import Home
from rx.app.prices import Price, cost_of, has_price
from rx.core.errors import StoreError
from rx.core.events import Json, Usage
from rx.core.ports import Say
from rx.insight.cache import Cache, Head
from rx.insight.facts import Cost, Facts, ModelUse, facts_of
from rx.insight.relayed import relayed_facts
from rx.insight.rewards import Priced
from rx.insight.selection import Selection
from rx.insight.spans import Trace

_MANY = 500  # logs, which take seconds to read
_BAND_TOKENS = 8000  # a long prompt's higher rate starts at a multiple of this


def read_trace(home: Home, goal: str) -> Trace:
    try:
        return Trace.of(home.store.read(goal))
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise StoreError(
            f"The log of goal {goal} is damaged ({error!r:.80}). `rx replay {goal}` shows where."
        ) from error


def facts_in(trace: Trace) -> Facts:
    return facts_of(trace, kind_of_goal(trace.text, trace.is_question), _listed_cost)


def all_facts(
    home: Home, say: Say, *, latest: int | None = None, tools: bool = False
) -> list[Facts]:
    """The latest goal first. One whose log can't be read is named, and left out."""
    edition, read = _edition(), 0
    heads = [Head(goal, f"{seq} {at} {edition}") for goal, seq, at in home.store.heads(latest)]

    def derive(goal: str) -> Facts | None:
        nonlocal read
        if (read := read + 1) == _MANY:
            say("Reading many goals' logs for the first time. The next look is quick.")
        try:
            trace = read_trace(home, goal)
            return facts_in(trace) if trace.sittings else None  # else it has just been removed
        except (StoreError, LookupError, TypeError) as error:
            say(f"Leaving out goal {goal}. {error}")
            return None

    return Cache(home.folder).facts(heads, derive, tools=tools)


def passed_through(home: Home, say: Say, wanted: Selection) -> list[Facts]:
    """The calls that `rx serve` made for clients. They count for usage, and for no goal."""
    return relayed_facts(home.folder, wanted, _cost_at_listed_rates, say)


def with_states(home: Home, goals: Sequence[Facts]) -> list[Facts]:
    """Only its lock tells a running goal from a crashed one, so that is never cached."""
    return [
        goal if goal.state else goal._replace(state=_live_state(home, goal.id)) for goal in goals
    ]


def _live_state(home: Home, goal: str) -> str:
    return "crashed" if home.store.writer(goal) is None else "running"


def _edition() -> str:
    """Another rx, or other price tables, may draw other facts from a log."""
    tables = find_spec("genai_prices")
    origin = tables and tables.origin
    return f"{__version__} {os.stat(origin).st_mtime if origin and os.path.exists(origin) else 0}"


@cache
def _has_a_listed_price(provider: str, name: str) -> bool:
    return has_price(provider, name, {})


def _listed_cost(provider: str, name: str, usage: Json) -> float | None:
    is_listed = _has_a_listed_price(provider, name)
    return cost_of(provider, name, cast(Usage, usage), {}) if is_listed else None


def _cost_at_listed_rates(provider: str, name: str, usage: Json) -> float | None:
    """For calls that no cache holds: asking the tables about each would take 0.4 ms."""
    bands = max(math.ceil(usage["input_tokens"] / _BAND_TOKENS), 1)
    rates = _listed_rates(provider, name, bands * _BAND_TOKENS)
    return rates and cost_of(provider, name, cast(Usage, usage), {name: rates})


@cache
def _listed_rates(provider: str, name: str, size: int) -> Price | None:
    def a_million(**tokens: int) -> float:
        usage = {"input_tokens": size, "output_tokens": 0, **tokens}
        return (_listed_cost(provider, name, usage) or 0) * 1e6 / size

    if not _has_a_listed_price(provider, name):
        return None
    read = a_million()
    cached, stored = a_million(cached_tokens=size), a_million(cache_write_tokens=size)
    return Price(read, a_million(output_tokens=size) - read, cached, stored)


def cost_by(config: Config) -> Cost:
    return lambda provider, name, usage: cost_of(provider, name, cast(Usage, usage), config.prices)


def priced_by(prices: Mapping[str, Price]) -> Priced:
    def priced(use: ModelUse) -> float | None:
        if not (f"{use.provider}:{use.name}" in prices or use.name in prices):
            return use.listed_cost
        usage = Usage(
            input_tokens=use.input_tokens,
            output_tokens=use.output_tokens,
            cached_tokens=use.cached_tokens,
            cache_write_tokens=use.cache_write_tokens,
        )
        return cost_of(use.provider, use.name, usage, prices)

    return priced

"""What a reply costs: by the user's config, else by the `genai-prices` tables."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rx.app.lineage import RX
from rx.core.events import Event, ModelFailed, ModelReplied, Usage

# rx's name for a provider, and the tables' own. Behind a bare address, the model's name decides.
_LISTED = {
    "openai": "openai",
    "anthropic": "anthropic",
    "gemini": "google",
    "openrouter": "openrouter",
    "compatible": None,
}


class Price(NamedTuple):
    """In US dollars a million tokens."""

    input: float
    output: float
    cached_input: float | None = None
    cache_write: float | None = None


def total_cost(log: Iterable[Event], prices: Mapping[str, Price]) -> float | None:
    """None if a reply has no price or no token counts. Failed ones that were counted cost too."""
    total = 0.0
    for event in log:
        if isinstance(reply := event.payload, ModelReplied | ModelFailed) and reply.usage:
            cost = cost_of(reply.provider, reply.model, reply.usage, prices)
            if cost is None or reply.usage["input_tokens"] is None:
                return None
            total += cost
    return total


def has_price(provider: str, model: str, prices: Mapping[str, Price]) -> bool:
    return cost_of(provider, model, Usage(input_tokens=0, output_tokens=0), prices) is not None


def cost_of(provider: str, model: str, usage: Usage, prices: Mapping[str, Price]) -> float | None:
    """None where the price is unknown."""
    read, written = usage["input_tokens"] or 0, usage["output_tokens"] or 0
    cached = min(usage.get("cached_tokens", 0), read)
    # Both are parts of the input.
    stored = min(usage.get("cache_write_tokens", 0), read - cached)
    if price := prices.get(f"{provider}:{model}") or prices.get(model):
        cost = (read - cached - stored) * price.input + written * price.output
        for tokens, rate in ((cached, price.cached_input), (stored, price.cache_write)):
            cost += tokens * (price.input if rate is None else rate)
        return cost / 1e6
    if provider in ("local", RX):
        return 0.0  # it runs in rx's own process, so nobody can charge for it
    if provider not in _LISTED:
        return None
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=read,
        output_tokens=written,
        cache_read_tokens=cached,
        cache_write_tokens=stored,
    )
    try:
        listed = genai_prices.calc_price(counts, model, provider_id=_LISTED[provider])
    except LookupError:
        return None
    return float(listed.total_price)

"""One goal's trace, as rows."""

from collections.abc import Iterator

from rx.app.config.layers import Config
from rx.app.insight.archive import cost_by, facts_in, priced_by
from rx.app.insight.learning import rewards_of
from rx.core.events import Json
from rx.insight.clock import on_the_clock, time_shares, whole_time
from rx.insight.rewards import outcome_of
from rx.insight.spans import Span, Trace
from rx.insight.statistics import total_of

_TOTALS = ("calls", "input_tokens", "output_tokens", "cached_tokens", "cost", "joules")
_GAPS = ("calls_without_usage", "calls_without_price", "calls_without_energy")


def span_rows(trace: Trace, state: str, config: Config) -> Iterator[Json]:
    """In the order in which they began. `start` is on the goal's own clock."""
    cost = cost_by(config)
    for span in sorted(trace.spans, key=lambda span: span.seq):
        usage, (start, end) = span.usage, on_the_clock(trace, span)
        is_live = state == "running" and span.sitting == len(trace.sittings) - 1
        is_a_holder = span.kind in ("stage", "attempt") and span.seconds is not None
        seconds = end - start if is_a_holder else span.seconds
        is_priced = usage and not span.lacks_usage
        yield {
            "type": "span",
            "kind": span.kind,
            "name": span.name,
            "run": span.run,
            "seq": span.seq,
            "step": span.step,
            "start": round(start, 3),
            "seconds": None if seconds is None else round(seconds, 3),
            "status": "running" if is_live and span.status == "unfinished" else span.status,
            "detail": _detail(span),
            "first_token_ms": span.result.get("first_token_ms"),
            **{n: usage.get(n) for n in ("input_tokens", "output_tokens", "cached_tokens")},
            "cost": cost(*span.model, usage) if is_priced else None,
            "joules": usage.get("joules"),
        }


def _detail(span: Span) -> str:
    if span.kind == "model":
        return str(span.result.get("kind", ""))
    return next((arg for arg in span.asked.get("args", {}).values() if isinstance(arg, str)), "")


def summary_of(trace: Trace, state: str, config: Config) -> Json:
    facts, priced = facts_in(trace), priced_by(config.prices)
    total, outcome = total_of([facts], priced, of_tools=False), outcome_of(facts, priced)
    rewards = rewards_of(config).each(outcome)
    return {
        "type": "summary",
        "id": trace.goal,
        "text": trace.text,
        "state": state,
        "kind": facts.kind,
        "flow": trace.flow or None,
        "forked": trace.forked,
        "seconds": round(whole_time(trace), 3),
        "time": {name: round(seconds, 3) for name, seconds in time_shares(trace).items()},
        **{name: total[name] for name in (*_TOTALS, *_GAPS)},
        "routes": trace.routes,
        "quality": outcome.quality,
        "quality_from": outcome.quality_from,
        "verdicts": list(trace.judgements.values()),
        "rewards": {name: score and round(score, 4) for name, score in rewards.items()},
    }

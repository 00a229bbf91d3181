"""Where a goal's time went. Its clock stands still while no process runs the goal."""

from collections import Counter

from rx.insight.spans import Span, Trace

RX_ITSELF = "rx"
# Where spans overlap, as a call does with its approval, a moment goes to the first of these.
SHARES = ("model", "approval", "retry", "check", "tool", RX_ITSELF)


def on_the_clock(trace: Trace, span: Span) -> tuple[float, float]:
    """When it began and ended. One that has no end reaches to that of its sitting."""
    end = trace.sittings[span.sitting].end if span.seconds is None else span.start + span.seconds
    return _reading(trace, span.start), _reading(trace, max(end, span.start))


def _reading(trace: Trace, at: float) -> float:
    return sum(min(at, s.end) - s.start for s in trace.sittings if at > s.start)


def whole_time(trace: Trace) -> float:
    return sum(sitting.end - sitting.start for sitting in trace.sittings)


def time_shares(trace: Trace) -> dict[str, float]:
    """Seconds, which add up to `whole_time`."""
    edges = []
    for span in trace.spans:
        if span.kind in SHARES:
            start, end = on_the_clock(trace, span)
            edges += [(start, 1, span.kind), (end, -1, span.kind)]
    shares, under_way, last = dict.fromkeys(SHARES, 0.0), Counter[str](), 0.0
    for at, change, kind in [*sorted(edges), (whole_time(trace), 0, "tool")]:
        shares[next((k for k in SHARES if under_way[k] > 0), RX_ITSELF)] += max(at - last, 0)
        under_way[kind] += change
        last = at
    return shares


def working_time(trace: Trace) -> float:
    """Without the waits for a person."""
    has_waited = any(span.kind == "approval" for span in trace.spans)
    return whole_time(trace) - (time_shares(trace)["approval"] if has_waited else 0)

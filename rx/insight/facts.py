"""A goal in brief: all that statistics and routing need, and none of its text."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from rx.core.events import Json
from rx.host.phrases import label_of
from rx.insight.clock import working_time
from rx.insight.spans import Span, Trace
from rx.insight.verdicts import Verdicts

Cost = Callable[[str, str, Json], float | None]
"""Of a provider's model, for a usage."""


@dataclass(slots=True)
class ModelUse:
    """One model's calls in one sitting, or one verdict of a judge."""

    at: float
    provider: str
    name: str
    is_judge: bool = False
    calls: int = 0
    failures: int = 0
    steps: int = 0
    counted: int = 0  # the calls whose tokens are known
    uncounted: int = 0  # and those that may have used some, and did not say
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cache_reports: int = 0
    listed_cost: float | None = 0.0  # by the public tables. The user's prices may change any day
    metered: int = 0
    joules: float = 0.0
    latencies: list[int] = field(default_factory=list)
    first_tokens: list[int] = field(default_factory=list)

    @property
    def model(self) -> str:
        return label_of(self.provider, self.name)

    @property
    def unmetered(self) -> int:
        return self.calls - self.failures - self.metered

    def add(self, span: Span, listed: Cost) -> None:
        usage = span.usage
        self.calls += 1
        self.failures += span.status == "error"
        self.steps += span.step is not None
        self.uncounted += span.lacks_usage
        if span.status == "ok" and (span.asked or span.kind == "judge"):  # an agent's has no time
            self.latencies.append(span.result["duration_ms"])
            if (first := span.result.get("first_token_ms")) is not None:
                self.first_tokens.append(first)
        if "joules" in usage:
            self.metered += 1
            self.joules += usage["joules"]
        if (read := usage.get("input_tokens")) is None or usage.get("output_tokens") is None:
            return
        cached = min(usage.get("cached_tokens", 0), read)
        self.counted += 1
        self.input_tokens += read
        self.output_tokens += usage["output_tokens"]
        self.cached_tokens += cached
        self.cache_write_tokens += min(usage.get("cache_write_tokens", 0), read - cached)
        self.cache_reports += "cached_tokens" in usage
        if self.listed_cost is not None:  # call by call, as a long prompt may have a higher rate
            cost = listed(self.provider, self.name, usage)
            self.listed_cost = None if cost is None else self.listed_cost + cost


@dataclass(slots=True)
class ToolUse:
    """One tool's calls in one sitting."""

    at: float
    name: str
    calls: int = 0
    failures: int = 0
    latencies: list[int] = field(default_factory=list)

    def add(self, span: Span) -> None:
        self.calls += 1
        self.failures += span.status in ("error", "timeout", "denied")
        if span.seconds is not None and span.status not in ("denied", "cancelled"):
            self.latencies.append(round(span.seconds * 1000))


class Facts(NamedTuple):
    id: str
    sittings: list[float]  # when each began
    workspace: str
    flow: str
    kind: str
    state: str | None  # None: running, or crashed
    has_check: bool
    verdicts: Verdicts
    seconds: float
    parent: str | None  # of a fork
    copied_steps: int
    routed: str | None  # why `-m auto` made its first choice
    finisher: str  # the model that took the last step
    stuck: list[str]  # the models that another had to take over from
    models: list[ModelUse]
    tools: list[ToolUse]


def facts_of(trace: Trace, kind: str, listed: Cost) -> Facts:
    models, tools = dict[tuple[float, str], ModelUse](), dict[tuple[float, str], ToolUse]()
    for span in trace.spans:
        at = span.start if span.kind == "judge" else trace.sittings[span.sitting].start
        if span.kind in ("model", "judge"):
            if (at, span.name) not in models:
                models[at, span.name] = ModelUse(at, *span.model, span.kind == "judge")
            models[at, span.name].add(span, listed)
        elif span.kind in ("tool", "check"):
            if (at, span.name) not in tools:
                tools[at, span.name] = ToolUse(at, span.name)
            tools[at, span.name].add(span)
    forked = trace.forked or {}
    return Facts(
        trace.goal,
        [sitting.start for sitting in trace.sittings],
        trace.workspace,
        trace.flow,
        kind,
        trace.reason,
        bool(trace.check),
        trace.verdicts,
        round(working_time(trace), 3),
        forked.get("parent"),
        forked.get("step", 0),
        next((route["cause"] for route in trace.routes if not route["from"]), None),
        trace.latest_model,
        [model for model in dict.fromkeys(trace.replaced) if model != trace.latest_model],
        list(models.values()),
        list(tools.values()),
    )

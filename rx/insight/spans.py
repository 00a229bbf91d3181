"""A goal's log as spans of time: model calls, tools, checks, waits, stages and attempts."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from rx.core.events import MAIN, Event, Json
from rx.core.runs import ATTEMPT_STARTED, is_aside
from rx.core.state import CHECK, DONE
from rx.host.phrases import label_of
from rx.insight import verdicts as said
from rx.insight.verdicts import Verdicts

Kind = Literal["model", "tool", "check", "approval", "retry", "stage", "attempt", "judge"]
UNFINISHED = "unfinished"
RX = "rx"  # the provider of a reply that no model wrote
FORKED = "goal.forked"
_CLAIMS = (DONE, "submit")  # rx answers these calls itself
_POOR = 0.5  # of a score
_AFTER_THE_WORK = ("workspace.", FORKED, said.JUDGED)


@dataclass(slots=True)
class Span:
    kind: Kind
    name: str
    run: str
    seq: int
    start: float  # in seconds since the epoch
    sitting: int
    seconds: float | None = None  # None: it has not ended, or its process died
    status: str = UNFINISHED
    asked: Json = field(default_factory=dict)  # a call's request, or a model's settings
    result: Json = field(default_factory=dict)
    step: int | None = None

    @property
    def usage(self) -> Json:
        return self.result.get("usage") or {}

    @property
    def lacks_usage(self) -> bool:
        """A refused request costs nothing, but one that was broken off may have."""
        counts = self.usage.get("input_tokens"), self.usage.get("output_tokens")
        return None in counts and self.status != "error"

    @property
    def model(self) -> tuple[str, str]:
        """The provider, and the name."""
        if "provider" in self.result:
            return self.result["provider"], self.result["model"]
        return self.asked.get("provider", ""), self.asked.get("name", "")


@dataclass(slots=True)
class Sitting:
    """One process's work on the goal: its start, or a resume."""

    start: float
    end: float


def moment(at: str) -> float:
    return datetime.fromisoformat(at).timestamp()


class Trace:
    """A fork's holds only what the fork did itself: the steps that it copied are its parent's."""

    def __init__(self) -> None:
        self.goal = self.text = self.workspace = self.flow = self.summary = ""
        self.is_question = self.has_attempts = False
        self.steps = self._sat_down_at = 0
        self.check: str | None = None
        self.forked: Json | None = None
        self.reason: str | None = None  # None: running, or crashed
        self._models: dict[str, Json] = {}
        self._start_over()

    def _start_over(self) -> None:
        self.spans: list[Span] = []
        self.sittings: list[Sitting] = []
        self.routes: list[Json] = []
        self.latest_model = ""  # that took a step
        self.replaced: list[str] = []  # models that failed, and were followed by another
        self.verdicts: Verdicts = {}
        self.judgements: dict[str, Json] = {}  # by source, for those that still hold
        self._open: dict[tuple[str, str], Span] = {}

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Trace":
        trace = cls()
        for event in events:
            trace.add(event)
        return trace

    def only(self, spans: list[Span]) -> "Trace":
        part = copy(self)
        part.spans, part.routes, part.replaced = spans, [], []
        return part

    def add(self, event: Event) -> None:
        kind, at = event.type, moment(event.at)
        if not kind.startswith(_AFTER_THE_WORK):
            if not self.sittings or (kind == "goal.resumed" and event.run == MAIN):
                self._sit_down(at)
                self._sat_down_at = event.seq
            self.sittings[-1].end = max(self.sittings[-1].end, at)
        if handler := _HANDLERS.get(kind):
            handler(self, event, at)

    def _sit_down(self, at: float) -> None:
        self.sittings.append(Sitting(at, at))
        self.reason = None
        for key, span in list(self._open.items()):
            if span.kind == "model":  # a resume asks again, whereas it collects a call's result
                del self._open[key]

    def _begin(self, key: str, kind: Kind, name: str, event: Event, at: float) -> Span:
        span = Span(kind, name, event.run, event.seq, at, max(len(self.sittings) - 1, 0))
        self._open[event.run, key] = span
        self.spans.append(span)
        return span

    def _end(self, run: str, key: str, status: str, at: float, result: Json) -> Span | None:
        if span := self._open.pop((run, key), None):
            took = result.get("duration_ms")
            span.seconds = max(at - span.start, 0) if took is None else took / 1000
            span.status, span.result = status, result
        return span

    def _goal_started(self, event: Event, at: float) -> None:
        self.goal, self.text = event.goal, event.data["text"]
        self.workspace = event.data["workspace"]

    def _configured(self, event: Event, at: float) -> None:
        self._models[event.run] = event.data["model"]
        if not (is_aside(event.run) or "." in event.run):
            options = event.data.get("options", {})
            self.check = event.data.get("check")
            self.workspace = options.get("origin") or options.get("workspace") or self.workspace
            self.is_question = options.get("kind", "goal") != "goal"

    def _forked(self, event: Event, at: float) -> None:
        self._start_over()
        self.forked = event.data

    def _flow_started(self, event: Event, at: float) -> None:
        self.flow = event.data["name"]

    def _requested(self, event: Event, at: float) -> None:
        spec = self._models.get(event.run, {})
        self._end(event.run, "retry", "ok", at, {})
        if spec.get("provider") != RX:
            name = label_of(spec.get("provider", ""), spec.get("name", ""))
            self._begin("model", "model", name, event, at).asked = spec

    def _replied(self, event: Event, at: float) -> None:
        data = event.data
        if (event.run, "model") not in self._open and any(data["usage"].values()):
            # rx wrote the reply, and it bears the tokens that an external agent has used.
            self._begin("model", "model", label_of(data["provider"], data["model"]), event, at)
        span = self._end(event.run, "model", "ok", at, data)
        if not is_aside(event.run):
            self.steps += 1
            if span:
                span.step = self.steps
                self._take_up(span.name)
            self.verdicts, self.judgements = {}, {}  # they were about the work before this

    def _take_up(self, model: str) -> None:
        quality = None if self.flow else said.quality_of(self.verdicts)  # stages change models
        if quality and quality.score < _POOR and self.latest_model not in ("", model):
            self.replaced.append(self.latest_model)
        self.latest_model = model

    def _failed(self, event: Event, at: float) -> None:
        span = self._end(event.run, "model", "error", at, event.data)
        if span and event.data.get("retry_in_s") is not None:
            self._begin("retry", "retry", span.name, event, at)

    def _tool_requested(self, event: Event, at: float) -> None:
        if (name := event.data["name"]) not in _CLAIMS:
            kind: Kind = "check" if name == CHECK else "tool"
            self._begin(event.data["call"], kind, name, event, at).asked = event.data

    def _reviewed(self, event: Event, at: float) -> None:
        call = event.data["call"]
        if span := self._open.get((event.run, call)):
            span.start = at
            if event.data["verdict"] == "ask":
                self._begin(f"?{call}", "approval", span.name, event, at).asked = span.asked

    def _answered(self, event: Event, at: float) -> None:
        call, status = event.data["call"], "ok" if event.data["approved"] else "denied"
        self._end(event.run, f"?{call}", status, at, {})
        if span := self._open.get((event.run, call)):
            span.start, span.sitting = at, len(self.sittings) - 1

    def _finished(self, event: Event, at: float) -> None:
        call, status = event.data["call"], event.data["status"]
        self._end(event.run, f"?{call}", "cancelled", at, {})
        if (span := self._end(event.run, call, status, at, event.data)) and status == "unknown":
            span.seconds = None

    def _stop_requested(self, event: Event, at: float) -> None:
        self._end(event.run, "model", "cancelled", at, {})
        self._end(event.run, "retry", "cancelled", at, {})

    def _stopped(self, event: Event, at: float) -> None:
        self._stop_requested(event, at)
        if event.run != MAIN:
            return
        self.reason, self.summary = event.data["reason"], event.data["summary"]
        if self.reason in ("done", "failed"):
            self._end(MAIN, "attempt", "ok" if self.reason == "done" else "error", at, {})
        score = said.by_the_check(event.data, self.check)
        # A fork of a last step only repeats its parent's outcome.
        if score is None or (self.forked and not self.spans):
            self.verdicts.pop(said.CHECK, None)
        else:
            self.verdicts[said.CHECK] = score

    def _attempt_started(self, event: Event, at: float) -> None:
        number, event = event.data["number"], event._replace(run=MAIN)
        self.has_attempts = True
        if (MAIN, "attempt") not in self._open:
            first = self._begin("attempt", "attempt", str(number - 1), event, at)
            if not any(span.kind == "attempt" for span in self.spans[:-1]):
                first.start, first.sitting, first.seq = self.sittings[0].start, 0, 0
            else:  # it had ended, and a message took it up again
                first.start, first.seq = self.sittings[-1].start, self._sat_down_at
        self._end(MAIN, "attempt", "error", at, {})
        self._begin("attempt", "attempt", str(number), event, at)

    def _stage_started(self, event: Event, at: float) -> None:
        self._begin("stage", "stage", event.data["stage"], event, at).asked = event.data

    def _stage_finished(self, event: Event, at: float) -> None:
        self._end(event.run, "stage", "ok" if event.data["status"] == "done" else "error", at, {})

    def _routed(self, event: Event, at: float) -> None:
        self.routes.append(event.data)
        if event.data["cause"] == "stuck":
            self.replaced.append(event.data["from"])

    def _judged(self, event: Event, at: float) -> None:
        data = event.data
        if data.get("score") is not None:
            self.verdicts[data["by"]], self.judgements[data["by"]] = data["score"], data
        if "provider" in data:
            name = label_of(data["provider"], data["model"])
            self._begin("judge", "judge", name, event, at - data["duration_ms"] / 1000)
            self._end(event.run, "judge", "ok", at, data)


_HANDLERS = {
    "goal.started": Trace._goal_started,
    "run.configured": Trace._configured,
    FORKED: Trace._forked,
    "flow.started": Trace._flow_started,
    "model.requested": Trace._requested,
    "model.replied": Trace._replied,
    "model.failed": Trace._failed,
    "model.routed": Trace._routed,
    "tool.requested": Trace._tool_requested,
    "call.reviewed": Trace._reviewed,
    "approval.answered": Trace._answered,
    "tool.finished": Trace._finished,
    "stop.requested": Trace._stop_requested,
    "run.stopped": Trace._stopped,
    ATTEMPT_STARTED: Trace._attempt_started,
    "stage.started": Trace._stage_started,
    "stage.finished": Trace._stage_finished,
    said.JUDGED: Trace._judged,
}

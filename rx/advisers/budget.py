"""Stops a goal whose tokens, money or time are spent."""

from collections.abc import Callable, Sequence

from rx.advisers.context.gauge import Estimator
from rx.advisers.context.tokens import as_json, of_text
from rx.core.events import Event, Json, ModelFailed, ModelReplied, Payload, StopRequested, Usage
from rx.core.runs import Runs
from rx.core.state import State

BUDGETS = ("max_total_tokens", "max_cost", "max_time")

Pricer = Callable[[str, str, Usage], float | None]


class Budget:
    """Give `add` every event of the goal, old and new, of every run."""

    def __init__(
        self,
        limits: Json,
        price: Pricer,
        elapsed_s: Callable[[], float],
        say: Callable[[str], None],
    ) -> None:
        self._limits, self._price, self._elapsed_s, self._say = limits, price, elapsed_s, say
        self.tokens, self.cost = 0, 0.0
        self.unpriced: str | None = None  # a model that was used, and whose price is unknown
        self._runs, self._estimator = Runs(), Estimator()
        self._has_estimated = False

    def add(self, event: Event) -> None:
        if not (self._limits.get("max_total_tokens") or self._limits.get("max_cost")):
            return
        payload = event.payload
        if isinstance(payload, ModelReplied | ModelFailed) and payload.usage:
            usage = payload.usage
            if isinstance(payload, ModelReplied):
                usage = self._usage(payload, self._runs.state_of(event.run))
            self.tokens += (usage["input_tokens"] or 0) + (usage["output_tokens"] or 0)
            if self._limits.get("max_cost"):
                cost = self._price(payload.provider, payload.model, usage)
                self.cost += cost or 0
                self.unpriced = payload.model if cost is None else self.unpriced
        self._runs.add(event.run, payload)

    def _usage(self, reply: ModelReplied, asking: State) -> Usage:
        usage = reply.usage
        if usage["input_tokens"] is not None and usage["output_tokens"] is not None:
            return usage
        if not self._has_estimated:
            self._has_estimated = True
            self._say("The server reports no token counts, so the budget uses estimates.")
        written = reply.text + reply.reasoning + as_json(reply.calls)
        return Usage(
            input_tokens=usage["input_tokens"] or self._estimator.of(asking).total,
            output_tokens=usage["output_tokens"] or of_text(written),
        )

    def left(self) -> Json:
        """Of each limit that is set."""
        spent = dict(zip(BUDGETS, (self.tokens, self.cost, self._elapsed_s()), strict=True))
        return {name: most - spent[name] for name, most in self._limits.items() if most}

    def out_of_time(self) -> StopRequested | None:
        limit = self._limits.get("max_time")
        if limit and self._elapsed_s() >= limit:
            return StopRequested("limit", f"Reached the time limit ({limit:g} s).", "max_time")
        return None

    def advise(self, state: State) -> Sequence[Payload]:
        if state.ending or state.claim or state.active:
            return ()  # no request is next
        tokens, cost = self._limits.get("max_total_tokens"), self._limits.get("max_cost")
        if tokens and self.tokens >= tokens:
            summary = f"Reached the token limit: {self.tokens:,} of {tokens:,}."
            return [StopRequested("limit", summary, "max_total_tokens")]
        if cost and self.unpriced:
            summary = f"The price of {self.unpriced} is unknown, so --max-cost can't be kept."
            return [StopRequested("limit", summary, "max_cost")]
        if cost and self.cost >= cost:
            summary = f"Reached the cost limit: ${self.cost:.4f} of ${cost:g}."
            return [StopRequested("limit", summary, "max_cost")]
        stop = self.out_of_time()
        return [stop] if stop else ()

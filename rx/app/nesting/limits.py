"""The goal's step limit over all of its runs, and the share of its budgets that one run has."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rx.advisers.budget import BUDGETS, Budget
from rx.advisers.moments import is_about_to_ask
from rx.app.lineage import is_part_of
from rx.app.prices import cost_of
from rx.app.tally import Tally, now
from rx.app.wiring import Wiring
from rx.core import events as ev
from rx.core.interrupt import Interrupt
from rx.core.state import State

SHARE = "share"


def wants_a_step(state: State) -> bool:
    """Whether or not its own step limit allows one."""
    return is_about_to_ask(state._replace(steps=0))


def _out_of_steps(reason: ev.Reason, most: int, source: str) -> ev.StopRequested:
    return ev.StopRequested(reason, f"Reached the step limit ({most}).", source)


class StepLimit:
    """The kernel counts only one run's steps. Give `add` each new event of the goal."""

    def __init__(self, most: int, tally: Tally) -> None:
        self._most, self._tally = most, tally
        self._asking: set[str] = set()  # so that branches can't all take the last step
        self._lock = threading.Lock()

    def add(self, event: ev.Event) -> None:
        if event.type in (ev.ModelReplied.type, ev.RunStopped.type):
            with self._lock:
                self._asking.discard(event.run)

    def advise(self, state: State) -> Sequence[ev.Payload]:
        if not wants_a_step(state):
            return ()
        with self._lock:
            if self._tally.steps_since_message + len(self._asking - {state.run}) < self._most:
                self._asking.add(state.run)
                return ()
        return [_out_of_steps("limit", self._most, "max_steps")]


class Share:
    """A run that has used its share has failed, and the goal goes on. Give `add` every event."""

    def __init__(self, run: str, settings: ev.RunConfigured, wiring: Wiring) -> None:
        self._run, self._tally = run, Tally()
        self._most_steps, limits = settings.max_steps, settings.options.get(SHARE) or {}
        self._budget = Budget(
            {name: limits.get(name) for name in BUDGETS},
            partial(cost_of, prices=wiring.config.prices),
            lambda: self._tally.seconds_at(now()),
            lambda text: None,
        )

    def add(self, event: ev.Event) -> None:
        """A flow's verdicts don't count: they come after a judge's time, or a person's."""
        if is_part_of(event.run, self._run) and not event.type.startswith("stage."):
            self._budget.add(event)
            self._tally.add(event._replace(run=ev.MAIN) if event.run == self._run else event)

    def left(self) -> ev.Json:
        steps = self._most_steps - self._tally.steps_since_message
        return {"max_steps": steps} | self._budget.left()

    def out_of_time(self) -> ev.StopRequested | None:
        stop = self._budget.out_of_time()
        return stop and _as_failure(stop)

    def advise(self, state: State) -> Sequence[ev.Payload]:
        if not wants_a_step(state):
            return ()
        if max(state.steps, self._tally.steps_since_message) >= self._most_steps:
            return [_out_of_steps("failed", self._most_steps, SHARE)]
        stops = self._budget.advise(state)
        return [_as_failure(stop) for stop in stops if isinstance(stop, ev.StopRequested)]


def _as_failure(stop: ev.StopRequested) -> ev.StopRequested:
    return replace(stop, reason="failed", source=SHARE)


class InnerInterrupt(Interrupt):
    """Stops with the outer one, or for a reason of its own. No signal breaks into its waits."""

    def __init__(
        self, outer: Interrupt, own: Callable[[], ev.StopRequested | None] = lambda: None
    ) -> None:
        self._outer, self._own = outer, own
        self._breakable = False

    @property
    def stop(self) -> ev.StopRequested | None:  # type: ignore[override]
        return self._outer.stop or self._own()

    @property
    def cancels_call(self) -> bool:  # type: ignore[override]
        return self._outer.cancels_call

    def request(self, stop: ev.StopRequested, *, cancels_call: bool = True) -> None:
        self._outer.request(stop, cancels_call=cancels_call)

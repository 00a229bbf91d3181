"""When the goal changes models: these advisers stand in for those that would end the run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from rx.advisers.checks import FORGIVEN
from rx.advisers.context.gauge import Estimator
from rx.advisers.moments import is_about_to_ask
from rx.advisers.routing.health import OVERFLOW, Trouble, too_small, trouble_of
from rx.advisers.routing.needs import Need, has_news, need_of
from rx.advisers.stuck import HANDOVER
from rx.app.routing.chain import Link
from rx.app.routing.router import Admits, Router
from rx.core import events as ev
from rx.core.interrupt import Interrupted
from rx.core.ports import Adviser
from rx.core.prompt import Requests
from rx.core.state import State, fold

Events = Sequence[ev.Payload]
_NOTE = (
    "You are taking over from another model, whose steps above led nowhere. "
    "Do not repeat them: find the cause, and try another way."
)


class _Step(NamedTuple):
    run: Callable[[State, ev.RunConfigured], Events]

    def advise(self, state: State) -> Events:
        if state.settings is None:
            return ()
        try:
            return self.run(state, state.settings)
        except Interrupted as interrupted:  # while a model was being fetched or loaded
            return [state.settings, interrupted.stop]  # settings take back the model's error


class Advisers:
    def __init__(self, router: Router) -> None:
        self._router, self._estimator, self._requests = router, Estimator(), Requests()

    def around(self, context: Sequence[Adviser], heuristics: Sequence[Adviser]) -> list[Adviser]:
        """The context comes last, so that it is fitted to the model that will get it."""
        return [
            _Step(self._after_a_failure),
            _Step(_forget_checks),
            *(_Step(partial(self._unless_stuck, adviser)) for adviser in heuristics),
            _Step(self._choose_again),
            _Step(partial(self._fit, context)),
        ]

    def _after_a_failure(self, state: State, settings: ev.RunConfigured) -> Events:
        if (failure := state.failure) is None:
            return ()
        router = self._router
        opened = router.pool.opened[router.at]
        for adviser in opened.connection.advisers:
            if mended := adviser.advise(state):
                return mended
        if failure.kind == OVERFLOW or not _is_refused(state):
            return ()
        trouble = trouble_of(failure, opened.connection.retries.skipped_wait_s, time.monotonic())
        return self._hand_over(state, settings, trouble, failure.error, lambda number, link: True)

    def _unless_stuck(self, adviser: Adviser, state: State, settings: ev.RunConfigured) -> Events:
        events, router = adviser.advise(state), self._router
        if not (stop := _stop_in(events, "failed")):
            return events

        def is_a_step_up(number: int, link: Link) -> bool:
            return router.by != "order" or number > router.at

        need = self._need(state, settings)
        if not (pick := router.settle(lambda: router.successor(need, is_a_step_up))):
            return events
        before = router.current
        router.links[router.at] = before._replace(stuck=True)
        forgiven = {FORGIVEN: state.failed_checks.digest}
        return [
            router.move(pick.number, replace(settings, options=settings.options | forgiven)),
            router.takeover(before.label, Trouble("stuck", "got stuck"), pick, stop.summary),
            ev.MessageAdded(_NOTE, HANDOVER),
        ]

    def _choose_again(self, state: State, settings: ev.RunConfigured) -> Events:
        router = self._router
        if router.by == "order" or state.failure or not is_about_to_ask(state):
            return ()
        if router.by == "goal" and not has_news(state):
            return ()
        need, before = self._need(state, settings), router.current.label
        pick = router.settle(lambda: router.best(need))
        if pick is None or pick.number == router.at:
            return ()
        router.pool.remember(router.at, settings.model)
        return [router.follow(pick, need, settings), router.choice(before, pick)]

    def _fit(self, context: Sequence[Adviser], state: State, settings: ev.RunConfigured) -> Events:
        events, after = list[ev.Payload](), state
        for adviser in context:
            events += (advice := adviser.advise(after))
            after = reduce(fold, advice, after)
        if stop := _stop_in(events, "model_error"):
            detail = stop.summary
        elif after.failure and after.failure.kind == OVERFLOW and _is_refused(after):
            detail = after.failure.error
        else:
            return events
        window = settings.model.get("context_window") or 0

        def is_larger(number: int, link: Link) -> bool:
            return link.window is None or link.window > window

        switch = self._hand_over(state, settings, too_small(time.monotonic()), detail, is_larger)
        if not switch:
            return events
        state = reduce(fold, switch, state)
        return [*switch, *self._fit(context, state, state.settings or settings)]

    def _hand_over(
        self,
        state: State,
        settings: ev.RunConfigured,
        trouble: Trouble,
        detail: str,
        admits: Admits,
    ) -> Events:
        router, need = self._router, self._need(state, settings)
        failed, before = router.at, router.current.label
        router.troubles[failed] = trouble
        router.pool.remember(failed, settings.model)
        pick = router.settle(lambda: router.successor(need, admits) or router.last_resort(admits))
        if pick is None:
            return ()
        settings = router.move(pick.number, settings)
        if pick.number == failed:  # no fallback would open, so it gets its retries after all
            return [settings]
        return [settings, router.takeover(before, trouble, pick, detail)]

    def _need(self, state: State, settings: ev.RunConfigured) -> Need:
        messages, tokens = self._requests.of(state).messages, self._estimator.of(state).total
        return need_of(settings, messages, tokens, by_step=self._router.by == "step")


def _forget_checks(state: State, settings: ev.RunConfigured) -> Events:
    """A message or an attempt starts the count anew, and the same failures give the same digest."""
    if settings.options.get(FORGIVEN) and not state.failed_checks.last and not state.ending:
        return [replace(settings, options=settings.options | {FORGIVEN: ""})]
    return ()


def _stop_in(events: Events, reason: ev.Reason) -> ev.StopRequested | None:
    return next((e for e in events if isinstance(e, ev.StopRequested) and e.reason == reason), None)


def _is_refused(state: State) -> bool:
    return state.ending is not None and state.ending.reason == "model_error"

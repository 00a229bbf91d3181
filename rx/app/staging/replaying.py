"""Holds a flow's logged decisions to a walk that has nothing but the log."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn, TypeVar

from rx.app.lineage import FLOW_STARTED
from rx.app.progress import FlowProgress
from rx.app.staging.reading import logged_flow
from rx.core.errors import UsageError
from rx.core.events import MAIN, Event, Json
from rx.core.replay import Divergence
from rx.core.runs import Runs
from rx.core.state import FINAL
from rx.flows.crew import Branch
from rx.flows.ledger import MISSHAPEN, PROPOSED, Ledger
from rx.flows.walk import Ending, Walk

T = TypeVar("T")


class _EndOfLog(Exception): ...


def _not_logged(*args: object, **named: object) -> NoReturn:
    raise _EndOfLog


class _Nobody:
    work = attempts = fork = merge = measure = staticmethod(_not_logged)

    def of_branch(self, branch: Branch, forked: Json) -> "_Nobody":
        return self

    def together(self, walks: Sequence[Callable[[], T]]) -> list[T]:
        outcomes = []
        for walk in walks:
            with suppress(_EndOfLog):
                outcomes.append(walk())
        return outcomes if len(outcomes) == len(walks) else _not_logged()

    def dismiss(self, branches: object) -> None: ...


class FlowProof:
    """Give `feed` each event after the kernel's replay has taken it, from `flow.started` on."""

    def __init__(self, started: Event, goal: str, runs: Runs) -> None:
        self._progress, self._goal, self._runs = FlowProgress(started.data), goal, runs
        self._began_at = started.seq

    def feed(self, event: Event) -> None:
        if event.type == FLOW_STARTED:
            self.conclude()
            self._began_at = event.seq
        elif event.type == PROPOSED and (stop := self._runs.state_of(event.run).stopped):
            if event.data.get("ok") != (stop.reason == "done"):
                raise Divergence(event.seq, f"the run {event.run} stopped as {stop.reason}")
        elif event.run == MAIN and event.type == "run.stopped" and event.data["reason"] in FINAL:
            ending, logged = (
                self.conclude(),
                (event.data["reason"] == "done", event.data["verified"]),
            )
            if not ending or (ending.ok, bool(ending.passed)) != logged:
                raise Divergence(event.seq, "the flow's stages lead to another end")
        self._progress.add(event)

    def conclude(self) -> Ending | None:
        started, ending = self._progress.started, None
        ledger = Ledger(self._progress.entries, _not_logged)
        try:
            walk = Walk(logged_flow(started), ledger, _Nobody(), started["round"])
            with suppress(_EndOfLog):
                ending = walk.to_the_end(self._goal, check_first=started["check_first"])
        except (UsageError, *MISSHAPEN) as error:
            raise Divergence(self._began_at, f"its flow can't be walked ({error})") from error
        if stray := ledger.first_unread():
            raise Divergence(stray.seq, f"the flow does not lead to this {stray.type}")
        return ending

"""Replays a stored goal or a log file, with no model, tool, network or workspace."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from rx.app.lineage import FLOW_STARTED, RX
from rx.app.steps import require_step
from rx.core.errors import UsageError
from rx.core.events import Event, GoalStarted, ModelRequested, RunStopped
from rx.core.prompt import request_of
from rx.core.replay import Divergence, Replay
from rx.core.runs import is_aside, is_step
from rx.flows.ledger import MISSHAPEN


class Replayed(NamedTuple):
    goal: str
    events: int
    steps: int
    outcome: RunStopped | None
    whole: bool  # False if `to_step` cut it short


def replay(
    events: Iterable[Event],
    from_step: int | None,
    to_step: int | None,
    recall: Callable[[Event], None],
    show: Callable[[Event], None],
) -> Replayed:
    """Raises `Divergence` at the first event that does not follow from those before it."""
    proof, whole, is_shown = Replay(), True, not from_step
    flow, text = None, ""
    for event in events:
        if proof.steps == to_step and _begins_a_step(event):
            whole = False
            break
        is_shown = is_shown or (proof.steps + 1 == from_step and _begins_a_step(event))
        try:
            proof.feed(event)
            if flow:
                flow.feed(event)
            elif event.type == FLOW_STARTED:
                from rx.app.staging.replaying import FlowProof

                flow = FlowProof(event, text, proof.runs)
            elif event.type == GoalStarted.type:
                text = event.data["text"]
            (show if is_shown else recall)(event)
        except MISSHAPEN as error:
            raise _misshapen(event.seq, error) from error
    if flow:
        flow.conclude()
    for step in filter(None, (from_step, to_step)):
        require_step(proof.goal, step, proof.steps)
    outcome = proof.runs.main.stopped
    return Replayed(proof.goal, proof.seq, proof.steps, outcome, whole)


def request_body(events: Iterable[Event], step: int) -> bytes:
    """The body of the request that the step's reply answered, or of the last try at one."""
    from rx.models.connect import wire_body

    proof, asking = Replay(), None
    for event in events:
        # A branch may have asked before another one's reply came.
        if proof.steps == step - 1 and is_step(event):
            asking = proof.runs.state_of(event.run)
        proof.feed(event)
        if proof.steps == step - 1 and _begins_a_step(event):
            asking = proof.runs.state_of(event.run)
        if proof.steps == step:
            break
    if asking is None:
        require_step(proof.goal, step, proof.steps)
    assert asking
    if asking.settings and asking.settings.model.get("provider") == RX:
        raise UsageError(f"Step {step} sent no request: its stage has no model. Name another step.")
    try:
        return wire_body(request_of(asking))
    except MISSHAPEN as error:
        raise _misshapen(proof.seq, error) from error


def _misshapen(seq: int, error: Exception) -> Divergence:
    return Divergence(seq, f"it, or an earlier event, holds data of a wrong shape ({error!r:.100})")


def _begins_a_step(event: Event) -> bool:
    return event.type == ModelRequested.type and not is_aside(event.run)

"""What a store keeps about a goal so that a listing need not read its events."""

from collections.abc import Sequence
from typing import NamedTuple

from rx.core.errors import GoalBusy, StoreError
from rx.core.events import MAIN, Event
from rx.core.runs import is_aside, is_step


class Progress(NamedTuple):
    last_seq: int = 0
    steps: int = 0
    workspace: str = ""
    updated_at: str = ""
    reason: str | None = None

    def after(self, events: Sequence[Event]) -> "Progress":
        last_seq, steps, workspace, at, reason = self
        for event in events:
            last_seq += 1
            if event.seq != last_seq:
                raise StoreError(
                    f"Goal {event.goal} expects event {last_seq} next, not {event.seq}: "
                    "another process has written to it. Resume it again."
                )
            steps += is_step(event)
            at = at if event.type == "goal.judged" else event.at  # a verdict is no work on the goal
            if is_aside(event.run):
                continue
            if event.type == "goal.started":
                workspace = event.data["workspace"]
            elif event.type == "run.configured":
                workspace = event.data.get("options", {}).get("workspace", workspace)
            elif event.run == MAIN and event.type in ("run.stopped", "goal.resumed"):
                reason = event.data.get("reason")
        return Progress(last_seq, steps, workspace, at, reason)


def takes_a_turn(events: Sequence[Event]) -> bool:
    """Whether these events make their goal the latest one."""
    return any(event.seq == 1 or event.type == "goal.resumed" for event in events)


def busy(goal: str, pid: int | None) -> GoalBusy:
    return GoalBusy(
        f"Goal {goal} is being run by {f'process {pid}' if pid else 'another process'}. "
        f"Watch it with `rx log -f {goal}`, or end it with `rx stop {goal}`."
    )

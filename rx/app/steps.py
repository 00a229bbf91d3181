"""Finds the place in a log that `--at STEP` means."""

from collections.abc import Iterable

from rx.app.record import GoalRecord
from rx.core.errors import UsageError
from rx.core.events import Event
from rx.core.runs import is_aside, is_step

_NOT_OPENING = (
    *("model.requested", "tool.requested", "stop.requested", "run.stopped"),
    *("stage.judged", "stage.proposed"),
)


def until_after(events: Iterable[Event], step: int) -> list[Event]:
    """The log up to the step's last result. Step 0 is the goal as it was first put."""
    kept: list[Event] = []
    steps = end = 0
    is_opening = True
    for event in events:
        steps += is_step(event)
        if steps > step:
            break
        kept.append(event)
        is_opening = is_opening and event.type not in _NOT_OPENING and not is_aside(event.run)
        is_result = step > 0 and (event.type == "tool.finished" or _joins_branches(event))
        if is_opening or is_result or is_step(event):
            end = len(kept)
    require_step(kept[0].goal, step, steps)
    return kept[:end]


def _joins_branches(event: Event) -> bool:
    return event.type == "stage.finished" and event.data["kind"] == "parallel"


def require_step(goal: str, step: int, steps: int) -> None:
    if step > steps:
        raise UsageError(f"Goal {goal} has no step {step}: it has taken {steps}.")


def require_snapshots(goal: str, record: GoalRecord) -> None:
    """A goal that has run no call yet has none either, and needs none."""
    timeline = record.timeline
    if timeline.spans:
        return
    if timeline.unwatched:
        raise UsageError(f"Goal {goal} has no snapshots. {timeline.unwatched['error']}")
    if record.settings.options.get("kind", "goal") != "goal":
        raise UsageError(f"Goal {goal} is a question, and has no files. `rx ls` lists the others.")
    if not record.settings.options.get("snapshots"):
        raise UsageError(
            f"Goal {goal} ran without snapshots, so its changes are not known. "
            f"`rx log {goal}` shows what it did."
        )

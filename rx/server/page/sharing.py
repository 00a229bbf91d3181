"""One goal as a file to share: what its page shows, masked, and nothing else of its log."""

from collections.abc import Callable
from typing import Any

from rx.app.home import Home
from rx.app.record import GoalRecord
from rx.app.serving.details import details_of
from rx.app.serving.diffs import diff_of
from rx.app.serving.graphs import graph_of
from rx.app.serving.reports import Writer, told_of
from rx.app.tally import now
from rx.core.errors import RxError
from rx.core.events import Event, Json
from rx.core.ports import GoalSummary, Say
from rx.core.runs import is_aside
from rx.server.page.document import shared_document

_PATCH_CHARACTERS = 5_000_000
# What the timeline reads of each event. So the prompt, the settings and any new field stay behind.
_SHOWN = {
    "goal.started": "text",
    "goal.resumed": "",
    "goal.forked": "parent step",
    "goal.judged": "by score note model",
    "run.configured": "model",
    "run.stopped": "reason summary verified",
    "message.added": "text source blocks",
    "model.replied": "model duration_ms usage text reasoning calls cut_off",
    "model.failed": "error retry_in_s",
    "model.routed": "reason from",
    "tool.requested": "call name args",
    "call.reviewed": "call verdict reason tier",
    "approval.answered": "call approved always lifts_sandbox",
    "tool.finished": "call status output duration_ms details blocks",
    "context.compacted": "",
    "attempt.started": "number failure",
    "check.touched": "warning",
    "workspace.unwatched": "error",
    "workspace.restoring": "why count",
    "flow.started": "name round",
    "stage.started": "stage kind role",
    "stage.judged": "phase verdict reason artifact",
    "stage.ranked": "order winner",
    "stage.finished": "status reason",
}
_NARROWED: dict[str, Callable[[Any], Any]] = {
    "blocks": lambda blocks: [{"type": b.get("type")} for b in blocks],  # they can't be masked
    "calls": lambda calls: [call.get("name") for call in calls],
    "details": lambda details: {"diff": details.get("diff")},
}


def shared_page(home: Home, found: GoalSummary, say: Say) -> str:
    # The state first: the log of a goal that has stopped then holds its result.
    state, record, writer = home.state_of(found), GoalRecord(), Writer()
    events = [
        _shown(event, writer)
        for event in record.absorb(home.store.read(found.id))
        if event.type in _SHOWN and not is_aside(event.run)
    ]
    details = details_of(told_of(home, found, state, record, say), record.last_seq, (), writer)
    folder = writer.cut(found.workspace.rpartition("/")[2])
    goal = {
        "report": details.model_dump(exclude={"private_copy", "waiting"}) | {"workspace": folder},
        "events": events,
        "diff": _diff(home, found.id, record, writer, say),
        "flow": record.flow and graph_of(record.flow, state, writer).model_dump(),
        "written_at": now(),
    }
    return shared_document(goal).html


def _shown(event: Event, writer: Writer) -> Json:
    data = {name: event.data[name] for name in _SHOWN[event.type].split() if name in event.data}
    data |= {name: narrow(data[name]) for name, narrow in _NARROWED.items() if name in data}
    if event.type == "run.configured":
        data = {"model": {name: data["model"].get(name) for name in ("provider", "name")}}
    elif data.get("source") == "memory":
        data["text"] = "Left out, since it may come from other projects."
    data = {name: writer.masked(value) for name, value in data.items()}
    return {"seq": event.seq, "run": event.run, "at": event.at, "type": event.type, "data": data}


def _diff(home: Home, goal: str, record: GoalRecord, writer: Writer, say: Say) -> Json:
    """A goal whose changes can't be read is still worth sharing."""
    try:
        diff = diff_of(home, goal, record, 0, writer, say, most=_PATCH_CHARACTERS)
    except RxError as error:
        return {"fault": writer.cut(str(error))}
    is_cut = diff.next_offset is not None
    return {"patch": diff.patch, "changed_count": diff.changed_count, "is_cut": is_cut}

"""A goal's snapshots, which lie where its tools run, and the events that name them."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from rx.app import timeline as tl
from rx.app.timeline import Timeline
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.history import Call
from rx.core.interrupt import Interrupt, Interrupted
from rx.core.journal import Journal
from rx.core.ports import OnDelta, ToolTransport

NAMED = 20  # files in an event
_PATIENCE_S = 2


class Snapshots(NamedTuple):
    request: Callable[[ev.Json], ev.Json]
    owner: str
    folder: str  # where the goal's tools work
    origin: str | None = None  # where `rx apply` goes

    @classmethod
    def of(cls, request: Callable[[ev.Json], ev.Json], options: ev.Json, place: str) -> "Snapshots":
        folder = options.get("copy") or place
        return cls(request, options.get("worker_key", ""), folder, options.get("origin"))

    def ask(self, op: str, *, in_origin: bool = False, **arguments: Any) -> ev.Json:
        folder = self.origin if in_origin else self.folder
        return self.request({"op": op, "owner": self.owner, "folder": folder, **arguments})

    def restore(
        self, journal: Journal, plan: ev.Json, why: str, *, in_origin: bool = False, **more: Any
    ) -> list[ev.Json]:
        """Logged first, so that whoever comes after a kill can finish it. Returns what it left."""
        facts = {"why": why, "origin": in_origin, "before": plan["before"], "after": plan["after"]}
        facts |= {"files": plan["files"][:NAMED], "count": len(plan["files"]), **more}
        journal.append(ev.MAIN, [ev.Other(tl.RESTORING, facts)])
        return self.finish(journal, facts)

    def finish(self, journal: Journal, restore: ev.Json) -> list[ev.Json]:
        roots = {"before": restore["before"], "after": restore["after"]}
        done = self.ask("restore", in_origin=restore["origin"], **roots)
        left: list[ev.Json] = done["left"]
        restored = ev.Other(tl.RESTORED, {"left": left[:NAMED], "after": done["after"]})
        if not (left and restore["why"] == "apply"):
            journal.append(ev.MAIN, [restored])
            return left
        journal.defer(ev.MAIN, restored)  # all or nothing
        back = {"before": done["after"], "after": restore["before"], "files": restore["files"]}
        self.restore(journal, back, "rollback", in_origin=True)
        return left

    def plan_revert(self, spans: list[tl.Span], *, force: bool = False) -> ev.Json:
        times = (span.began for span in spans if span.began and span.before != span.after)
        began = next((datetime.fromisoformat(at).timestamp() for at in times), 0)
        return self.ask("plan_revert", spans=tl.pairs(spans), force=force, began=began)

    def sum_up(self, timeline: Timeline, passed_check: str | None) -> Sequence[ev.Payload]:
        """What to log before the goal stops. Nothing here may keep it from stopping."""
        with suppress(RxError, Interrupted):
            if spans := timeline.between(0):
                found = self.ask("changes", spans=spans, most=None if passed_check else NAMED)
                changed = ev.Other(tl.CHANGED, found | {"files": found["files"][:NAMED]})
                return [changed, *_doubts(passed_check, found["files"])]
            if not timeline.spans and (root := self.ask("latest")["root"]):
                return [ev.Other(tl.SNAPSHOTTED, {"before": root, "after": root})]
        return ()


class SnapshottedTools:
    """Moves a result's snapshots into an event of their own, which is stored along with it."""

    def __init__(
        self,
        tools: ToolTransport,
        snapshots: Snapshots,
        timeline: Timeline,
        journal: Journal,
        say: Callable[[str], None],
    ) -> None:
        self._tools, self._snapshots, self._timeline = tools, snapshots, timeline
        self._journal, self._say = journal, say
        self._has_warned = False

    def run(
        self, call: Call, *, resumed: bool, on_delta: OnDelta, interrupt: Interrupt
    ) -> ev.ToolFinished:
        result = self._tools.run(call, resumed=resumed, on_delta=on_delta, interrupt=interrupt)
        details = dict(result.details)
        span = details.pop("snapshots", None)
        if span is None and result.status == "unknown":
            span = self._recover(call)
        if isinstance(span, dict):
            self._log(call, span)
        return replace(result, details=details)

    def _recover(self, call: Call) -> ev.Json:
        try:
            span = self._snapshots.ask("take", call=call.id)
        except RxError as error:
            return {"error": str(error)}
        return span | {"before": span["before"] or span["after"]}

    def _log(self, call: Call, span: ev.Json) -> None:
        latest = self._timeline.latest
        if not latest and (latest := span.get("first")):
            self._defer(tl.SNAPSHOTTED, before=latest, after=latest)
        before, after = span.get("before"), span.get("after")
        since = {"since": span["since"]} if span.get("since", after) != after else {}
        if before and after and (since or not before == after == latest):
            self._defer(tl.SNAPSHOTTED, call=call.id, before=before, after=after, **since)
        if (error := span.get("error")) and not self._has_warned:
            self._has_warned = True
            self._defer(tl.UNWATCHED, error=error)
            self._say(f"Going on without snapshots, so what follows can't be undone. {error}")

    def _defer(self, kind: str, **data: object) -> None:
        self._journal.defer(ev.MAIN, ev.Other(kind, data))


def _doubts(passed_check: str | None, changed: list[ev.Json]) -> list[ev.Payload]:
    if not (passed_check and changed):
        return []
    from rx.advisers.tampering import parts_of_the_check

    if not (files := parts_of_the_check(passed_check, changed)):
        return []
    more = f" and {len(files) - 3} more" * (len(files) > 3)
    names = ", ".join(files[:3]) + more
    text = f"the goal changed {names}, which the check runs; --protect forbids that"
    return [ev.Other(tl.CHECK_TOUCHED, {"files": files[:NAMED], "warning": text})]


def make_copy(snapshots: Snapshots, say: Callable[[str], None], **how: Any) -> ev.Json:
    """The data of a `workspace.copied` event."""
    notice = threading.Timer(_PATIENCE_S, say, [f"Copying {snapshots.folder}..."])
    notice.start()
    try:
        made = snapshots.ask("copy", **how)
    finally:
        notice.cancel()
    for left in made["left"][:NAMED]:
        say(f"The copy lacks {left['path']}: {left['why']}.")
    origin = snapshots.origin or snapshots.folder
    return {"folder": made["folder"], "origin": origin, "base": made["base"]}


def undo_notice(timeline: Timeline) -> list[ev.MessageAdded]:
    if not timeline.untold:
        return []
    last = timeline.untold[-1]
    if last["why"] != tl.UNDO:
        what = "took an undo back, so the workspace's files are restored to how they were before it"
    elif last.get("step"):
        what = f"undid your changes after step {last['step']}: the files went back to that step"
    else:
        what = "undid your changes: the files went back to how they were before you began"
    names = dict.fromkeys(file["path"] for restore in timeline.untold for file in restore["files"])
    more = " and more" if any(r["count"] > len(r["files"]) for r in timeline.untold) else ""
    text = (
        f"The user {what}. Restored or removed: {', '.join(names)}{more}. "
        "What you read or wrote earlier may no longer hold, so look again before you go on."
    )
    return [ev.MessageAdded(text, tl.UNDO)]

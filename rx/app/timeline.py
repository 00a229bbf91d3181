"""What happened to a goal's files, as its log tells it."""

from collections.abc import Iterable
from typing import NamedTuple

from rx.core.events import MAIN, Event, Json
from rx.core.runs import ATTEMPT_STARTED, is_step

SNAPSHOTTED, UNWATCHED = "workspace.snapshotted", "workspace.unwatched"
RESTORING, RESTORED = "workspace.restoring", "workspace.restored"
COPIED, CHANGED, FORKED = "workspace.copied", "workspace.changed", "goal.forked"
CHECK_TOUCHED, WORKER_ATTACHED = "check.touched", "worker.attached"
UNDO, BRANCH = "undo", "branch"  # two of the reasons for a restore


class Span(NamedTuple):
    """The snapshots around a call, or a restore. What lies between two spans is the user's."""

    step: float  # a restore comes half a step after the last reply
    before: str
    after: str
    began: str = ""


class Applied(NamedTuple):
    restore: Json
    source: str  # the copy, as it was brought over
    spans: int  # how many it had had by then


class Undone(NamedTuple):
    restore: Json
    applied: Applied | None = None


def pairs(spans: list[Span]) -> list[tuple[str, str]]:
    return [(span.before, span.after) for span in spans if span.before != span.after]


class Timeline:
    def __init__(self) -> None:
        self.steps = self.restores = 0
        self.spans: list[Span] = []
        # After a call's worker died: its orphan's doing, or the user's.
        self.unsure: list[Span] = []
        self._last_request_at = ""
        self.unwatched: Json | None = None  # the first time that a snapshot failed, with its step
        self.unfinished: Json | None = None  # a restore that was logged, and may be half done
        self.undone: list[Undone] = []
        self.untold: list[Json] = []  # restores that the model has not heard of
        self.copies: list[int] = []  # the spans that begin a copy; the last is this goal's own
        self.forked: Json | None = None
        self.applied: list[Applied] = []
        self.attempt, self.attempts_from = 1, 0  # a fresh attempt reverts the spans from there on
        self._attempt_began_after = 0
        self.owes_fresh_start = self._was_done = False

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Timeline":
        timeline = cls()
        for event in events:
            timeline.add(event)
        return timeline

    def add(self, event: Event) -> None:
        kind, data = event.type, event.data
        if is_step(event):
            self.steps += 1
        elif kind == "tool.requested":
            self._last_request_at = event.at
        elif event.run != MAIN and kind != ATTEMPT_STARTED and kind != "message.added":
            return  # a branch has files of its own
        elif kind == SNAPSHOTTED:
            step = max(self.steps, 0.5) if data["before"] != data["after"] else self.steps
            self.spans.append(
                Span(
                    step if self.spans or "call" in data else 0,
                    *_roots(data),
                    self._last_request_at,
                )
            )
            if "since" in data:
                self.unsure.append(Span(step, data["after"], data["since"]))
        elif kind == RESTORING:
            self._add_restore(data)
        elif kind == RESTORED:
            self._finish_restore(data)
        elif kind == UNWATCHED:
            self.unwatched = self.unwatched or {**data, "step": self.steps}
        elif kind == COPIED:
            self.copies.append(len(self.spans))
            self.spans.append(Span(self.steps, data["base"], data["base"]))
        elif kind == FORKED:
            self.forked, self.undone, self.applied = data, [], []
            self.attempts_from = len(self.spans)
        elif kind == ATTEMPT_STARTED:
            self.attempt, self.owes_fresh_start, self.untold = data["number"], True, []
            self._attempt_began_after = self.steps
        elif kind == "message.added" and data["source"] == UNDO:
            self.untold = []
        elif kind == "run.stopped" and event.run == MAIN:
            self._was_done = data["reason"] == "done"
        elif kind == "goal.resumed" and self._was_done:
            self.attempts_from, self._was_done = len(self.spans), False

    def _add_restore(self, data: Json) -> None:
        self.unfinished = data = dict(data)
        why = data["why"]
        if why == "apply":
            self.applied.append(Applied(data, data["source"], len(self.spans)))
        elif why == "rollback":
            self.applied.pop()
        elif why == UNDO:
            self.undone.append(Undone(data, self.applied.pop() if data["origin"] else None))
        elif why == "redo" and (applied := self.undone.pop().applied):
            self.applied.append(applied._replace(restore=data))
        if data["origin"]:
            return
        # A branch's changes are the goal's own work, so they belong to its last step.
        self.spans.append(Span(self.steps + 0.5 * (why != BRANCH), *_roots(data)))
        self.restores += 1
        if why == "attempt":
            self.owes_fresh_start = False
        elif why == "redo" and self.untold and self.untold[-1]["why"] == UNDO:
            self.untold.pop()
        elif why != BRANCH:
            self.untold.append(data)

    def _finish_restore(self, data: Json) -> None:
        """It counts for as much as it got done."""
        if restore := self.unfinished:
            restore["after"] = data["after"]
            if not restore["origin"]:
                self.spans[-1] = self.spans[-1]._replace(after=data["after"])
        self.unfinished = None

    def between(self, first: int, last: int | None = None) -> list[tuple[str, str]]:
        """From after one step to after another, or to now."""
        return pairs([s for s in self.spans if first < s.step and (last is None or s.step <= last)])

    def still_has(self, step: int) -> bool:
        """Whether that step's changes have been neither undone nor given up with their attempt."""
        if self._attempt_began_after >= step and self.attempt > 1:
            return False
        return all(undone.restore.get("step", 0) >= step for undone in self.undone)

    @property
    def has_unapplied_work(self) -> bool:
        since = self.applied[-1].spans if self.applied else self.copies[-1] if self.copies else None
        return since is not None and bool(pairs(self.spans[since:]))

    @property
    def latest(self) -> str | None:
        return self.spans[-1].after if self.spans else None

    def as_left(self) -> str | None:
        """The files after the last step, whatever was undone since."""
        made = (span.after for span in reversed(self.spans) if span.step <= self.steps)
        return next(made, self.latest)


def _roots(data: Json) -> tuple[str, str]:
    return data["before"], data["after"]

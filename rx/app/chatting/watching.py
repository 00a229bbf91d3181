"""Follows the goals of a workspace, whoever has started them."""

from collections.abc import Callable, Iterable
from typing import Generic, NamedTuple, Protocol, TypeVar

from rx.app.answering import waiting_question
from rx.app.attendant import Question
from rx.app.home import Home
from rx.app.record import GoalRecord
from rx.core.errors import StoreError
from rx.core.events import Event
from rx.core.ports import GoalFilter

_LATEST = 50  # a goal that starts or resumes becomes the latest


class Viewer(Protocol):
    def recall(self, event: Event) -> None: ...

    def show(self, event: Event) -> None: ...

    def crashed(self) -> None: ...

    def say(self, text: str) -> None: ...


V = TypeVar("V", bound=Viewer)


class Followed(NamedTuple, Generic[V]):
    record: GoalRecord
    viewer: V
    is_running: bool = True
    question: Question | None = None


class Watch(Generic[V]):
    """For one thread at a time."""

    def __init__(self, home: Home, workspace: str, new_viewer: Callable[[], V]) -> None:
        self._home, self._workspace, self._new_viewer = home, workspace, new_viewer
        self._seen = {goal: seq for goal, seq, _ in home.store.heads()}
        self.followed: dict[str, Followed[V]] = {}  # those that run or wait
        for goal in home.store.goals(GoalFilter(workspace=workspace, reasons=[None, "waiting"])):
            if home.state_of(goal) != "crashed":
                self._follow(goal.id)

    def repeat_endings(self, goals: Iterable[str], since: str) -> None:
        """Have the next poll show how those have ended that nobody was watching."""
        for goal in goals:
            found = self._home.get(goal)
            if found and goal not in self.followed and goal in self._seen:
                is_missed = bool(found.reason) and found.updated_at > since
                if is_missed or not found.reason:
                    self._seen[goal] -= is_missed
                    self._follow(goal)

    def poll(self) -> None:
        for goal, seq, _ in self._home.store.heads(_LATEST):
            if goal not in self.followed and seq != self._seen.get(goal):
                if seq < self._seen.get(goal, 0):
                    del self._seen[goal]  # removed, and its ID used again
                if (found := self._home.get(goal)) and found.workspace == self._workspace:
                    self._follow(goal)
                else:
                    self._seen[goal] = seq
        for goal, followed in list(self.followed.items()):
            try:
                self._catch_up(goal, followed)
            except StoreError as error:
                followed.viewer.say(str(error))
                self.followed.pop(goal, None)
                self._seen |= {
                    name: seq for name, seq, _ in self._home.store.heads() if name == goal
                }

    def _follow(self, goal: str) -> None:
        self.followed[goal] = Followed(GoalRecord(), self._new_viewer())

    def _catch_up(self, goal: str, followed: Followed[V]) -> None:
        home, (record, viewer, *_) = self._home, followed
        # Asked first: what a writer stored before it left is then sure to be read.
        has_writer = home.store.writer(goal) is not None
        for event in record.absorb(home.store.read(goal, record.last_seq)):
            if event.seq > self._seen.get(goal, 0):
                self._seen[goal] = event.seq
                viewer.show(event)
            else:
                viewer.recall(event)
        stopped, exists = record.runs.main.stopped, has_writer or home.get(goal)
        if exists and (
            stopped.reason == "waiting" if stopped else self._is_alive(goal, has_writer)
        ):
            question = waiting_question(home, goal, record)
            self.followed[goal] = Followed(record, viewer, has_writer, question)
            return
        del self.followed[goal]
        if exists and not stopped:
            viewer.crashed()

    def _is_alive(self, goal: str, had_writer: bool) -> bool:
        """It may have been resumed between the look at its lock and the reading."""
        found = None if had_writer else self._home.get(goal)
        return not found or self._home.state_of(found) != "crashed"

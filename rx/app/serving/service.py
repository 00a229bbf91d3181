"""One folder's goals, for an agent as the client. Each method blocks, and suits any thread."""

from collections.abc import Callable, Sequence
from itertools import islice

from rx.app import launching
from rx.app.answering import require_question, waiting_question
from rx.app.clearances import answer_to
from rx.app.home import Home, new_id
from rx.app.options import Options
from rx.app.record import GoalRecord
from rx.app.serving.diffs import diff_of
from rx.app.serving.naming import goal_named
from rx.app.serving.reports import Diff, Listed, Report, Step, Writer, told_of
from rx.app.serving.rights import Rights
from rx.app.serving.searching import Searcher
from rx.app.steering import post_message, require_a_person, settle
from rx.core.errors import UsageError
from rx.core.ports import GoalFilter, GoalSummary


class Service:
    def __init__(self, rights: Rights, say: Callable[[str], None]) -> None:
        self.rights, self.writer, self._say = rights, Writer(), say
        self.searcher = Searcher(rights, self.writer, say)
        with Home():  # created before any thread races to, and a fault in it shows at once
            pass

    def start(
        self,
        text: str,
        *,
        check: str | None = None,
        max_steps: int | None = None,
        read_only: bool = False,
        isolate: bool = False,
    ) -> Report:
        options = self.rights.for_new_goal(
            check=check, max_steps=max_steps, read_only=read_only, isolate=isolate
        )
        goal = new_id(None)
        return self.report(goal, launching.launch_goal(goal, self.writer.taken(text), options))

    def goals(self, states: Sequence[str], text: str, most: int) -> tuple[list[Listed], bool]:
        """The latest first, and whether there are more."""
        with Home() as home:
            found = list(islice(home.list(states, str(self.rights.workspace), text), most + 1))
        return [self.writer.listed(*goal) for goal in found[:most]], len(found) > most

    def glance(self, prefix: str) -> tuple[GoalSummary, str]:
        """A goal and its state, without reading its log."""
        with Home() as home:
            found = self._find(home, prefix)
            return found, home.state_of(found)

    def report(self, prefix: str, notices: Sequence[str] = ()) -> Report:
        with Home() as home:
            found = self._find(home, prefix)
            # The state first: the log of a goal that has stopped then holds its result.
            state, record = home.state_of(found), GoalRecord.of(home.store.read(found.id))
            return self.writer.report(told_of(home, found, state, record, self._say), notices)

    def steps(self, prefix: str, count: int, until: int | None) -> list[Step]:
        with Home() as home:
            return self.writer.steps(home.store.read(self._find(home, prefix).id), count, until)

    def diff(self, prefix: str, offset: int) -> Diff:
        with Home() as home:
            return diff_of(home, *self._load(home, prefix), offset, self.writer, self._say)

    def say(self, prefix: str, text: str) -> Report:
        """Where the model has asked a question, this is the answer."""
        text, notices = self.writer.taken(text), list[str]()
        with Home() as home:
            goal, record = self._load(home, prefix)
            self.rights.for_steering(goal, record.settings)
            question = waiting_question(home, goal, record)
            if question and question.wants_words:
                require_a_person()
                settle(home, goal, record, answer_to(question.review, True, text), notices.append)
            else:
                post_message(home, goal, text)
        return self.report(goal, notices)

    def deny(self, prefix: str, call: str, reason: str) -> Report:
        reason, notices = reason.strip() and self.writer.taken(reason), list[str]()
        with Home() as home:
            goal, record = self._load(home, prefix)
            self.rights.for_steering(goal, record.settings)
            require_a_person()
            review = require_question(home, goal, record, call).review
            settle(home, goal, record, answer_to(review, False, reason), notices.append)
        return self.report(goal, notices)

    def stop(self, prefix: str) -> Report:
        goal = self.glance(prefix)[0].id
        return self.report(goal, launching.launch_stop(goal))

    def resume(self, prefix: str, message: str | None, max_steps: int | None) -> Report:
        message = None if message is None else self.writer.taken(message)
        with Home() as home:
            goal, record = self._load(home, prefix)
            grant = self.rights.for_steering(goal, record.settings)
            if record.finished and not (message or home.store.inbox(goal)):
                raise UsageError(f"Goal {goal} has finished. To follow it up, add a message.")
        options = Options(max_steps=grant.steps(max_steps))
        return self.report(goal, launching.launch_resume(goal, message, options))

    def _find(self, home: Home, prefix: str) -> GoalSummary:
        workspace, ours = str(self.rights.workspace), dict[str, GoalSummary]()

        def starting_with(prefix: str) -> list[str]:
            ours.update((goal.id, goal) for goal in home.store.goals(GoalFilter(prefix, workspace)))
            return list(ours)

        return ours[goal_named(prefix, starting_with, workspace)]

    def _load(self, home: Home, prefix: str) -> tuple[str, GoalRecord]:
        goal = self._find(home, prefix).id
        return goal, GoalRecord.of(home.store.read(goal))

"""What a chat does to the goals of its workspace. Each method suits any thread."""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from rx.app import launching
from rx.app.answering import require_question, waiting_question
from rx.app.attendant import Question
from rx.app.chatting.exchanges import own_goals
from rx.app.chatting.log import ORDERED, ChatLog
from rx.app.chatting.settings import overridden
from rx.app.following import wait_for_writer
from rx.app.home import GOAL_ID, Home, ambiguous, new_id
from rx.app.options import NOT_FOR_A_QUESTION, Options
from rx.app.record import GoalRecord
from rx.app.serving.line import Line
from rx.app.steering import post_message, require_a_person, settle
from rx.core.errors import GoalBusy, UsageError
from rx.core.events import ApprovalAnswered
from rx.core.ports import GoalFilter

ACTIVE = ("running", "waiting")
_CONSIDERED, _LEAVING_S = 100, 30


class Goal(NamedTuple):
    id: str
    state: str
    text: str  # from its log
    steps: int
    order: str | None  # the person's words, where this chat has given it an order


class Goals:
    def __init__(self, log: ChatLog, flags: Options, say: Callable[[str], None]) -> None:
        self.flags, self.workspace = flags, str(flags.workspace)
        self.own = own_goals(log.entries)  # replaced, never changed, as other threads read it
        self._log, self._say = log, say
        self._noticed = set[str]()

    def listed(self) -> list[Goal]:
        """The one that "it" most likely means comes first."""
        with Home() as home:
            found = list(islice(home.list((), self.workspace, ""), _CONSIDERED))
        goals = [Goal(g.id, state, g.text, g.steps, self.own.get(g.id)) for g, state in found]
        lateness = {goal: place for place, goal in enumerate(self.own, 1)}
        return sorted(goals, key=lambda g: (-lateness.get(g.id, 0), g.state not in ACTIVE))

    def named(self, prefix: str, *, exactly: bool = False) -> str | None:
        if not GOAL_ID.fullmatch(prefix):
            return None
        with Home() as home:
            found = home.store.goals(GoalFilter(prefix, self.workspace))
            ids = [goal.id for goal in islice(found, _CONSIDERED)]
        same = [goal for goal in ids if goal.lower() == prefix.lower()]
        if same or exactly or not ids[1:]:
            return next(iter(same if same or exactly else ids), None)
        raise ambiguous(prefix, ids)

    def start(self, text: str, more: Options) -> str:
        goal = new_id(None)
        self._tell(launching.launch_goal(goal, text, overridden(self.flags, more)))
        self._record(goal, "start", text)
        return f"Started goal {goal}."

    def look(self, text: str) -> str:
        """As `rx ask`: a goal that may read the workspace, and change nothing."""
        unfit = (*NOT_FOR_A_QUESTION, "flow", "stage_model")
        options = self.flags._replace(**{name: Options._field_defaults[name] for name in unfit})
        goal = new_id(None)
        self._tell(launching.launch_question(goal, text, options))
        self._record(goal, "look", text)
        return f"Goal {goal} reads the files to answer that."

    def steer(self, goal: str, text: str) -> str:
        """It never answers what the goal waits for."""
        with Home() as home:
            is_heard = post_message(home, goal, text)
            self._record(goal, "steer", text)
            record = GoalRecord.of(home.store.read(goal))
            if waiting_question(home, goal, record):
                return f"Goal {goal} gets the message once you have answered what it waits for."
            if is_heard or not home.store.inbox(goal):
                return f"Goal {goal} gets the message at its next step."
        self._go_on(goal, None, Options())
        was = "had finished, and takes" if record.finished else "goes on, with"
        return f"Goal {goal} {was} the message{' as a follow-up' * record.finished}."

    def resume(self, goal: str, text: str, more: Options) -> str:
        with Home() as home:
            record, found = GoalRecord.of(home.store.read(goal)), home.get(goal)
            if found and found.reason is None and home.state_of(found) == "running":
                raise GoalBusy(f"Goal {goal} is running. `/say {goal} TEXT` steers it.")
            if record.finished and not (text or home.store.inbox(goal)):
                raise UsageError(f"Goal {goal} has finished. Add a message: /resume {goal} TEXT")
        self._go_on(goal, text or None, more)
        self._record(goal, "steer" if text else "resume", text)
        return f"Goal {goal} goes on."

    def stop(self, goal: str) -> str:
        with Home() as home:
            was_queued = goal in Line(home, self._say).queued()
            launching.launch_stop(goal)
            self._record(goal, "stop", "")
            state = home.state_of(found) if (found := home.get(goal)) else "removed"
        if state == "interrupted" or was_queued:
            return f"Stopped goal {goal}. `/resume {goal}` goes on with it."
        return f"Goal {goal} had already stopped: {state}."

    def waiting_question(self, goal: str) -> Question | None:
        with Home() as home:
            return waiting_question(home, goal, GoalRecord.of(home.store.read(goal)))

    def question(self, goal: str, call: str | None) -> Question:
        with Home() as home:
            return require_question(home, goal, GoalRecord.of(home.store.read(goal)), call)

    def answer(self, goal: str, answer: ApprovalAnswered) -> None:
        """Only for what the person has typed. The router has no way here."""
        require_a_person()
        with Home() as home:
            record = GoalRecord.of(home.store.read(goal))
            require_question(home, goal, record, answer.call)
            self._record(goal, "answer", "")
            goes_on = settle(home, goal, record, answer, lambda notice: self._tell([notice]))
        if not goes_on:
            self._go_on(goal, None, Options())

    def _go_on(self, goal: str, text: str | None, more: Options) -> None:
        with Home() as home:
            found = home.get(goal)
            if found and found.reason:  # its process may still be packing up
                wait_for_writer(home, goal, _LEAVING_S)
        started_here = any(
            e.type == ORDERED and e.data["goal"] == goal and e.data["action"] in ("start", "look")
            for e in self._log.entries
        )
        if started_here and self.flags.model and not more.model:  # /model may have changed it
            more = more._replace(model=self.flags.model, base_url=self.flags.base_url)
        try:
            self._tell(launching.launch_resume(goal, text, more))
        except launching.LaunchFailed as failure:
            # Whoever has resumed it meanwhile reads the same inbox.
            if text or failure.exit_code != GoalBusy.exit_code:
                raise

    def _record(self, goal: str, action: str, text: str) -> None:
        self._log.add(ORDERED, goal=goal, action=action, text=text)
        self.own = own_goals(self._log.entries)

    def _tell(self, notices: list[str]) -> None:
        """Each once: every goal would say the same of its model and its sandbox."""
        for notice in notices:
            if notice not in self._noticed:
                self._noticed.add(notice)
                self._say(notice)

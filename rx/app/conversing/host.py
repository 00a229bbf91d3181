"""Takes a turn of a conversation: starts its goal, or steers the one that it has."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from rx.app.clearances import read_answer
from rx.app.conversing import markdown
from rx.app.conversing.talk import Talk
from rx.app.conversing.turns import Turn, Turns
from rx.app.serving.details import UNDER_WAY, Details
from rx.app.serving.locks import NamedLocks
from rx.app.serving.office import Office
from rx.app.serving.orders import Order
from rx.app.serving.refusals import NotFound
from rx.core.events import ApprovalAnswered

# Not a path, as in "/etc/hosts has a typo".
_COMMAND = re.compile(r"/([a-z]+)(?:\s+(\S+))?|(stop)[.!]?", re.IGNORECASE)
_LISTED, _RETRY_S = 20, 60


class Taken(NamedTuple):
    turn: Turn | None  # None: the conversation has no goal
    words: str | None = None  # the whole reply. None: it comes once the goal rests


class Host:
    """Its methods block, and suit any thread."""

    def __init__(self, office: Office) -> None:
        self._office, self._turns = office, Turns(office.dispatcher.db)
        self._threads = NamedLocks()

    def take(self, talk: Talk, order: Order, key: str | None) -> Taken:
        with self._threads.holding(talk.thread):
            if turn := self._repeated(talk, key):
                return Taken(turn)
            last, goal = self._last_turn(talk)
            if command := _COMMAND.fullmatch(talk.said):
                return self._obey(talk, (command[1] or command[3]).lower(), command[2], goal)
            if last and goal:
                self._pass_on(talk, last, goal)
                return Taken(self._turns.begin(talk, goal.id, goal.last_seq, key))
            goal, _ = self._office.start(order._replace(text=talk.as_a_goal()), key)
            return Taken(self._turns.begin(talk, goal.id, 0, key))

    def reply(self, taken: Taken) -> tuple[str, Details | None]:
        """Once the goal rests."""
        turn, words, call = *taken, None
        if not turn:
            return words or "", None
        goal, question = self._office.report(turn.goal), self._office.question(turn.goal)
        if words is None and question:
            words = markdown.question_of(goal.id, question, self._office.writer.masker)
            call = question.call.id
        self._turns.end(turn, words := words or markdown.ending_of(goal), call)
        return words, goal

    def _repeated(self, talk: Talk, key: str | None) -> Turn | None:
        """A client that has timed out sends its request again, and wants no second goal."""
        turn = self._turns.repeated(talk, key)
        if key:
            return turn if turn and self._goal_of(turn) else None
        if not (turn and turn.reply is None and (goal := self._goal_of(turn))):
            return None
        rested_s = (datetime.now(UTC) - datetime.fromisoformat(goal.updated_at)).total_seconds()
        is_fresh = rested_s < _RETRY_S and goal.state != "interrupted"
        return turn if goal.state in UNDER_WAY or is_fresh else None

    def _last_turn(self, talk: Talk) -> tuple[Turn | None, Details | None]:
        turn = self._turns.before(talk) if talk.last_thread else None
        return turn, self._goal_of(turn) if turn else None

    def _goal_of(self, turn: Turn) -> Details | None:
        with suppress(NotFound):
            return self._office.report(turn.goal)
        return None

    def _pass_on(self, talk: Talk, last: Turn, goal: Details) -> None:
        office, question = self._office, self._office.question(goal.id)
        if question and not question.wants_words:
            if answer := read_answer(talk.said, question.review):
                self._answer(talk, last, answer)
            else:
                office.say(goal.id, talk.said)
        elif goal.state not in UNDER_WAY:
            office.resume(goal.id, talk.said)
        else:
            goal = office.say(goal.id, talk.said)
            if goal.unread_messages and goal.state not in (*UNDER_WAY, "waiting"):
                office.resume(goal.id, None)  # it stopped just before it could read that

    def _answer(self, talk: Talk, last: Turn, answer: ApprovalAnswered) -> None:
        """Only for the call that the last reply showed: a `yes` sent again approves no other."""
        mark = markdown.call_mark(last.goal, answer.call)
        if last.call != answer.call or mark not in talk.last_reply:
            return
        if answer.approved:
            goal = self._office.approve(last.goal, answer.call, answer.always)
        else:
            goal = self._office.deny(last.goal, answer.call, talk.said.partition(" ")[2])
        if goal.state == "waiting" and not self._office.question(goal.id):
            self._office.resume(goal.id, None)  # one from a terminal doesn't go on by itself

    def _obey(self, talk: Talk, name: str, named: str | None, goal: Details | None) -> Taken:
        office, words = self._office, None
        if named and name in ("follow", "diff", "stop"):
            goal = office.report(named)
        if name == "goals":
            words = markdown.listing_of(office.goals((), "", _LISTED, 0)[0])
        elif not goal or name not in ("follow", "diff", "stop"):
            words = markdown.HELP
        elif name == "diff":
            words = markdown.patch_of(goal.id, office.diff(goal.id, 0))
        elif name == "stop":
            office.stop(goal.id)
        return Taken(self._turns.begin(talk, goal.id, goal.last_seq) if goal else None, words)

"""Answers a goal's waiting call from outside."""

from collections.abc import Sequence

from rx.app.attendant import Question
from rx.app.clearances import answer_to
from rx.app.following import wait_for_writer
from rx.app.home import Home
from rx.app.record import GoalRecord, near_workspace
from rx.core.errors import UsageError
from rx.core.events import ApprovalAnswered, MessageAdded


def waiting_question(home: Home, goal: str, record: GoalRecord) -> Question | None:
    """The call that waits for a person, unless an answer to it is already in the inbox."""
    return next((q for q in _questions(record) if not _is_posted(home, goal, q.call.id)), None)


def open_question(home: Home, goal: str) -> str | None:
    """The ID of the call in which the model has asked something, if that has no answer yet."""
    question = waiting_question(home, goal, GoalRecord.of(home.store.read(goal)))
    return question.call.id if question and question.wants_words else None


def _questions(record: GoalRecord) -> list[Question]:
    """Each of a flow's branches may have one."""
    asked = record.clearances.asked
    return [
        Question(s.active.call, asked[s.active.call.id], near_workspace(s.settings.options))
        for s in record.open_states
        if s.settings and s.active and s.active.clearance == "ask" and s.active.call.id in asked
    ]


def require_question(home: Home, goal: str, record: GoalRecord, call: str | None) -> Question:
    """An answer can be changed for as long as it lies in the inbox of a goal at rest."""
    questions = [q for q in _questions(record) if not _is_posted(home, goal, q.call.id)]
    questions += _questions(record) if home.store.writer(goal) is None else []
    if not questions:
        raise UsageError(f"No call of goal {goal} waits for an answer. See `rx show {goal}`.")
    if named := next((each for each in questions if call in (None, each.call.id)), None):
        return named
    raise UsageError(
        f"Call {call} waits no more; {questions[0].call.id} does. `rx show {goal}` shows it."
    )


def post_answer(
    home: Home, goal: str, record: GoalRecord, messages: Sequence[MessageAdded]
) -> Sequence[MessageAdded]:
    """Where the model has asked something, a resume's message is the answer. Returns the rest."""
    question = next((each for each in _questions(record) if each.wants_words), None)
    if not (question and messages and messages[0].source == "user"):
        return messages
    home.store.post(goal, answer_to(question.review, True, messages[0].text))
    return messages[1:]


def deliver(home: Home, goal: str, answer: ApprovalAnswered) -> bool:
    """True if a running process took the answer; else it waits in the inbox for a resume."""
    home.store.post(goal, answer)
    while _is_posted(home, goal, answer.call):
        if wait_for_writer(home, goal, timeout_s=0.05):
            return not _is_posted(home, goal, answer.call)
    return True


def _is_posted(home: Home, goal: str, call: str) -> bool:
    letters = (letter for _, letter in home.store.inbox(goal))
    return any(isinstance(letter, ApprovalAnswered) and letter.call == call for letter in letters)

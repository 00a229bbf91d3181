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
    question = _question(record)
    return None if question and _is_posted(home, goal, question.call.id) else question


def open_question(home: Home, goal: str) -> str | None:
    """The ID of the call in which the model has asked something, if that has no answer yet."""
    question = waiting_question(home, goal, GoalRecord.of(home.store.read(goal)))
    return question.call.id if question and question.wants_words else None


def _question(record: GoalRecord) -> Question | None:
    active, review, options = record.state.active, record.clearances.asked, record.settings.options
    if not (active and review and active.clearance == "ask"):
        return None
    return Question(active.call, review, near_workspace(options))


def require_question(home: Home, goal: str, record: GoalRecord, call: str | None) -> Question:
    """An answer can be changed for as long as it lies in the inbox of a goal at rest."""
    at_rest = home.store.writer(goal) is None
    question = _question(record) if at_rest else waiting_question(home, goal, record)
    if question is None:
        raise UsageError(f"No call of goal {goal} waits for an answer. See `rx show {goal}`.")
    if call not in (None, question.call.id):
        raise UsageError(
            f"Call {call} waits no more; {question.call.id} does. `rx show {goal}` shows it."
        )
    return question


def post_answer(
    home: Home, goal: str, record: GoalRecord, messages: Sequence[MessageAdded]
) -> Sequence[MessageAdded]:
    """Where the model has asked something, a resume's message is the answer. Returns the rest."""
    question = _question(record)
    if not (question and question.wants_words and messages and messages[0].source == "user"):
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

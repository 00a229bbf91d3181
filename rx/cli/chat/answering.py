"""The person's answers. None passes through the model, and none counts that was typed ahead."""

from typing import TYPE_CHECKING

from rx.app.clearances import ALWAYS, LATER, NO, YES, answer_to, first_word, read_answer
from rx.app.options import Options
from rx.cli.chat.console import Line
from rx.cli.chat.questions import Asked, ways_to_answer
from rx.cli.output.screen import say
from rx.core.errors import UsageError
from rx.core.events import ApprovalAnswered

if TYPE_CHECKING:
    from rx.cli.chat.session import Session


def is_an_answer(line: Line) -> bool:
    if not (asked := line.seen):
        return False
    if not asked.question:
        return _only_word(line) in (*YES, *NO)
    is_read = asked.question.wants_words or read_answer(line.text, asked.question.review)
    return bool(is_read or _only_word(line) in LATER)


def take_answer(session: "Session", line: Line) -> bool:
    """False if the line is a message for the router."""
    asked, word = line.seen, _only_word(line)
    if not (asked and is_an_answer(line)):
        if word in (*YES, *NO, *ALWAYS) and (waiting := session.questions.unanswered):
            if asked:
                raise UsageError("No rule can safely cover calls like this one. Answer y or n.")
            how = "Answer again." if session.questions.current else ways_to_answer(waiting)
            raise UsageError(f"That was not typed at the question, so it is no answer. {how}")
        return False
    if not (question := asked.question):
        is_open = asked == session.questions.current  # a second `y` must not start it twice
        session.questions.drop(asked)
        if word in YES and is_open:
            with session.acting():
                session.did(session.goals.start(asked.draft, Options()))
    elif not line.text if question.wants_words else word in LATER:
        session.questions.drop(asked)
        say(ways_to_answer(asked))
    elif question.wants_words:
        give(session, asked, answer_to(question.review, True, line.text))
    elif answer := read_answer(line.text, question.review):
        give(session, asked, answer)
    return True


def give(session: "Session", asked: Asked, answer: ApprovalAnswered) -> None:
    is_words = asked.question and asked.question.wants_words
    verdict = "Denied" if not answer.approved else "Answered" if is_words else "Approved"
    with session.acting():
        session.questions.drop(asked)
        session.goals.answer(asked.goal, answer)
        session.did(f"{verdict}. Goal {asked.goal} goes on.")


def _only_word(line: Line) -> str:
    return first_word(line.text) if len(line.text.split()) == 1 else ""

"""Asks for an approval on the terminal."""

import os
import select
import termios
from collections.abc import Callable

from rx.app.attendant import APPROVE, Question
from rx.app.clearances import LATER, answer_to, first_word, read_answer
from rx.cli.output.screen import err, masker
from rx.core.events import ApprovalAnswered, CallReviewed

_POLL_S = 0.1


class PersonAtTheTerminal:
    def is_there(self) -> bool:
        """A job in the shell's background would be suspended by reading, and so would hang."""
        try:
            if not (os.isatty(0) and os.isatty(2)):
                return False
            return os.tcgetpgrp(0) == os.getpgrp()
        except OSError:  # a terminal, but not the one that controls this process
            return True

    def ask(self, question: Question, is_moot: Callable[[], bool]) -> ApprovalAnswered | None:
        from rx.cli.output.question import show_question

        review = question.review
        termios.tcflush(0, termios.TCIFLUSH)  # what was typed earlier is no answer to this
        show_question(err, question)
        if question.wants_words:
            err.write("Your answer (Enter alone answers later): ")
            if (words := _read_line(is_moot)) is None:
                err.end_line()
                return None
            err.note_echoed_line()
            return answer_to(review, True, masker().mask(words.strip())) if words.strip() else None
        while True:
            err.write(f"{'Accept' if review.tier == APPROVE else 'Run'} it? {choices(review)}: ")
            line = _read_line(is_moot)
            if line is None:
                err.end_line()
                return None
            err.note_echoed_line()
            if first_word(line) in LATER:
                return None
            if answer := read_answer(masker().mask(line), review):
                return answer


def choices(review: CallReviewed) -> str:
    return f"[y]es, [n]o [REASON], {'[a]lways for this goal, ' * bool(review.rule)}[l]ater"


def _read_line(is_moot: Callable[[], bool]) -> str | None:
    data = b""
    while not data.endswith((b"\n", b"\r")):
        if is_moot():
            return None
        try:
            if select.select([0], [], [], _POLL_S)[0]:
                if not (more := os.read(0, 4096)):
                    return None
                data += more
        except OSError:
            return None
    return data.decode(errors="replace")

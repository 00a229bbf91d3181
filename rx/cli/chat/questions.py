"""What the chat is asking the person. One thing at a time, so that `y` has one meaning."""

import threading
import time
from collections.abc import Mapping
from typing import NamedTuple

from rx.app.attendant import APPROVE, Question
from rx.cli.asking import choices
from rx.cli.output.question import show_question
from rx.cli.output.screen import out

_READING_S = 0.8  # a key that comes sooner was on its way before the question showed


class Asked(NamedTuple):
    """A goal's question; or else, with no goal yet, a draft of one."""

    goal: str = ""
    question: Question | None = None
    draft: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.goal, self.question.call.id if self.question else self.draft

    @property
    def prompt(self) -> tuple[str, str]:
        """The ways to answer, and what stands before the cursor."""
        if not self.question:
            return "[y]es, [n]o, or Up to edit it", "Start it? "
        if self.question.wants_words:
            return "Enter alone answers later", f"Answer {self.goal}: "
        verb = "Accept" if self.question.review.tier == APPROVE else "Run"
        return choices(self.question.review), f"{verb} it, for {self.goal}? "


class Questions:
    """It suits any thread. With no prompt nothing is asked: each question is only shown."""

    def __init__(self, has_a_prompt: bool) -> None:
        self._has_a_prompt, self._lock = has_a_prompt, threading.RLock()
        self._waiting: list[Asked] = []
        self._put_off: set[tuple[str, str]] = set()
        self._shown: tuple[Asked, float] | None = None

    @property
    def current(self) -> Asked | None:
        shown = self._shown
        return shown[0] if shown else None

    @property
    def answerable(self) -> Asked | None:
        """The current one, once there has been time to notice it."""
        shown = self._shown
        return shown[0] if shown and time.monotonic() - shown[1] >= _READING_S else None

    @property
    def unanswered(self) -> Asked | None:
        """What a stray `y` was most likely meant for."""
        return self.current or (None if self._has_a_prompt else next(iter(self._waiting), None))

    def update(self, waiting: Mapping[str, Question]) -> None:
        with self._lock:
            self._waiting = [Asked(goal, question) for goal, question in waiting.items()]
            current, keys = self.current, {asked.key for asked in self._waiting}
            if current and current.question and current.key not in keys:
                self._shown = None
                out.line(out.paint(f"Goal {current.goal} waits for that no more.", "dim"))
            for asked in self._waiting:
                if not self._shown and asked.key not in self._put_off:
                    self.ask(asked)

    def ask(self, asked: Asked) -> None:
        with self._lock:
            if asked.question:
                out.line(out.paint(f"Goal {asked.goal} waits for you.", "bold"))
                show_question(out, asked.question)
            else:
                out.line(out.paint("As a goal, that would be:", "yellow"))
                for line in asked.draft.split("\n"):
                    out.line(f"  {out.paint('|', 'dim')} {out.paint(line)}")
            if self._has_a_prompt:
                self._shown = asked, time.monotonic()
            else:
                self._put_off.add(asked.key)
                out.line(out.paint(ways_to_answer(asked)))

    def drop(self, asked: Asked) -> None:
        """It has its answer, or gets one later."""
        with self._lock:
            self._put_off.add(asked.key)
            if self._shown and self._shown[0].key == asked.key:
                self._shown = None


def ways_to_answer(asked: Asked) -> str:
    goal, question, _ = asked
    if not question:
        return "To start it, send it after /goal."
    if question.wants_words:
        return f"Answer with: /say {goal} ANSWER"
    return f"Answer with: /approve {goal} {question.call.id}, or /deny {goal} REASON"

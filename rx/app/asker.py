"""Asks the person at hand about a waiting call."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rx.app.attendant import Attendant, Question
from rx.app.clearances import Clearances
from rx.app.record import near_workspace
from rx.core import events as ev
from rx.core.state import State


class Asker(NamedTuple):
    """An adviser that puts a waiting call to the person at hand, so that the goal need not park."""

    attendant: Attendant
    clearances: Clearances
    has_mail: Callable[[], bool]
    on_waiting: Callable[[str], None]

    def advise(self, state: State) -> Sequence[ev.Payload]:
        interrupt, person = self.attendant.interrupt, self.attendant.person
        review = state.active and self.clearances.asked.get(state.active.call.id)
        if not (person and review and state.settings and state.active) or state.ending:
            return ()
        if state.active.clearance != "ask" or not person.is_there():
            return ()
        text = f"The call to {state.active.call.name} needs approval. {review.reason}"
        threading.Thread(target=self.on_waiting, args=(text,), daemon=True).start()
        question = Question(state.active.call, review, near_workspace(state.settings.options))
        answer = person.ask(question, lambda: bool(interrupt.stop) or self.has_mail())
        outcome = interrupt.stop or answer
        return [outcome] if outcome else ()

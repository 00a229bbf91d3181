"""Keeps a run's requests within its model's window."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rx.advisers.context.adviser import ContextAdviser
from rx.app.wiring import Wiring
from rx.core.events import Event
from rx.core.ports import Adviser, Model
from rx.core.runs import ASIDE

if TYPE_CHECKING:
    from rx.advisers.context.summariser import Answer, Question


def context_advisers(model: Model, wiring: Wiring) -> Sequence[Adviser]:
    last_seq = wiring.record.last_seq

    def ask(question: "Question") -> "Answer":
        from rx.app.asides import ask_aside

        # Named after a place in the log, so no earlier process can have used the name.
        return ask_aside(f"{ASIDE}summary-{last_seq}", question, model, wiring)

    def follow(event: Event) -> None:
        nonlocal last_seq
        last_seq = event.seq
        adviser.add(event)

    adviser = ContextAdviser(ask, wiring.read_log, wiring.interrupt, wiring.say)
    wiring.follow(follow)
    return [adviser]

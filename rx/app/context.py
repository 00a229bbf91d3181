"""Keeps a run's requests within its model's window."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rx.advisers.context.adviser import ContextAdviser
from rx.app.lineage import is_sub_run
from rx.app.wiring import Wiring
from rx.core.events import Event
from rx.core.ports import Adviser, Model
from rx.core.runs import ASIDE

if TYPE_CHECKING:
    from rx.advisers.context.summariser import Answer, Question


def context_advisers(model: Model, wiring: Wiring) -> Sequence[Adviser]:
    last_seq, whose = wiring.record.last_seq, ""

    def ask(question: "Question") -> "Answer":
        from rx.app.asides import ask_aside

        # Named after a place in the log, so no earlier process can have used the name.
        return ask_aside(f"{ASIDE}summary-{last_seq}{whose}", question, model, wiring)

    def follow(event: Event) -> None:
        nonlocal last_seq, whose
        last_seq = event.seq
        if not whose and is_sub_run(event.run):
            whose = f"-{event.run}"  # so that its own limits count it
        adviser.add(event)

    adviser = ContextAdviser(ask, wiring.read_log, wiring.interrupt, wiring.say)
    wiring.follow(follow)
    return [adviser]

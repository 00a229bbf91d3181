"""Advisers are asked before a request and before a stop. This tells the two apart."""

from rx.core.events import ModelRequested
from rx.core.kernel import Record, decide
from rx.core.state import State


def is_about_to_ask(state: State) -> bool:
    decision = decide(state)
    return isinstance(decision, Record) and isinstance(decision.event, ModelRequested)

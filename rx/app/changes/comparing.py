"""Two goals side by side: where their steps part, and what each has cost."""

from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from rx.app.config.layers import load_config
from rx.app.home import Home
from rx.app.options import HERE
from rx.app.prices import total_cost
from rx.app.record import GoalRecord
from rx.core import events as ev
from rx.core.runs import is_step


class Step(NamedTuple):
    text: str
    calls: list[tuple[str, ev.Json]]

    def is_like(self, other: "Step") -> bool:
        """Other words around the same calls are no other way."""
        return self.calls == other.calls and bool(self.calls or self.text == other.text)


class Side(NamedTuple):
    record: GoalRecord
    steps: list[Step]
    facts: ev.Json


class Comparison(NamedTuple):
    sides: tuple[Side, Side]
    parts_at: int | None  # the first step that they took differently
    roots: tuple[str, str] | None  # their files, if one store has both


def compare(home: Home, goal: str, other: str) -> Comparison:
    ours, theirs = _side(home, goal), _side(home, other)
    taken = enumerate(zip_longest(ours.steps, theirs.steps), 1)
    parts_at = next((n for n, (one, two) in taken if not (one and two and one.is_like(two))), None)
    old, new = ours.record.timeline.as_left(), theirs.record.timeline.as_left()
    is_together = _machine(ours.record) == _machine(theirs.record)
    return Comparison((ours, theirs), parts_at, (old, new) if old and new and is_together else None)


def _machine(record: GoalRecord) -> tuple[str, ...]:
    is_near = record.settings.options["worker"] in HERE
    return () if is_near else (record.place.get("host", ""), record.place.get("node", ""))


def _side(home: Home, goal: str) -> Side:
    record, steps = GoalRecord(), []
    for event in record.absorb(home.store.read(goal)):
        if is_step(event) and isinstance(reply := event.payload, ev.ModelReplied):
            steps.append(Step(reply.text, [(c["name"], c["args"]) for c in reply.calls]))
    prices = load_config(Path(record.settings.options["workspace"]), lambda text: None).prices
    tally, stop, summary = record.tally, record.state.stopped, home.get(goal)
    facts = {
        "id": goal,
        "model": record.settings.model,
        "state": summary and home.state_of(summary),
        "verified": bool(stop and stop.verified),
        "steps": tally.steps,
        "input_tokens": tally.input_tokens,
        "output_tokens": tally.output_tokens,
        "cost": total_cost(home.store.read(goal), prices),
        "seconds": round(tally.seconds, 3),
    }
    return Side(record, steps, facts)

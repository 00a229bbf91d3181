"""Two goals side by side, in words."""

import orjson

from rx.app.changes.comparing import Comparison, Side
from rx.cli.output import formats
from rx.cli.output.screen import out
from rx.cli.output.transcript import model_name

_COLUMN, _STEPS_SHOWN = 44, 5


def print_comparison(comparison: Comparison) -> None:
    ours, theirs = map(_column, comparison.sides)
    for name in ours:
        _row(name, ours[name], theirs[name])
    first, most = comparison.parts_at, max(len(side.steps) for side in comparison.sides)
    if first is None:
        out.line("They took the same steps.")
    else:
        out.line(out.paint(f"They part at step {first}:", "bold"))
        for number in range(first, min(first + _STEPS_SHOWN, most + 1)):
            _row(f"step {number}", *(_step(side, number) for side in comparison.sides))
    out.line()


def _row(name: str, ours: str, theirs: str) -> None:
    width = max((out.width - 12) // 2, 20) if out.is_terminal else _COLUMN
    left, right = (formats.one_line(text, width) for text in (ours, theirs))
    out.line(out.paint(name.ljust(10), "dim") + out.paint(f"{left.ljust(width)}  {right}"))


def _column(side: Side) -> dict[str, str]:
    facts, tally = side.facts, side.record.tally
    proof = " (verified)" if facts["verified"] else " (not verified)" * (facts["state"] == "done")
    return {
        "goal": facts["id"],
        "model": model_name(facts["model"]),
        "outcome": facts["state"] + proof,
        "steps": str(tally.steps),
        "tokens": formats.tokens(tally),
        "cost": "unknown" if facts["cost"] is None else f"${facts['cost']:.4f}",
        "time": formats.duration(tally.seconds),
    }


def _step(side: Side, number: int) -> str:
    if number > len(side.steps):
        return ""
    text, calls = side.steps[number - 1]
    subjects = (
        (name, args.get("command") or args.get("path") or orjson.dumps(args).decode())
        for name, args in calls
    )
    return "; ".join(f"{name} {subject}" for name, subject in subjects) or text

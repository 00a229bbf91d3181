"""A goal's news for a chat window. What a tool or a file wrote stands in a block of code."""

import re
from collections.abc import Sequence

from rx.app.attendant import APPROVE, Question
from rx.app.lineage import SUBMIT
from rx.app.serving.details import Details, Row
from rx.app.serving.reports import Diff
from rx.app.spelling import UNCONFINED, headline_of, lines_of
from rx.core.events import Event
from rx.core.runs import is_aside
from rx.core.state import DONE
from rx.host.masking import Masker

HELP = (
    "A message starts a goal, steers it, or follows it up. Besides, there are `/goals`, "
    "`/follow ID`, `/diff` and `/stop`."
)
_LINE = 200
_ENDINGS = {
    "failed": "has failed",
    "crashed": "has crashed",
    "interrupted": "was stopped",
    "limit": "stopped at a limit",
}


def progress_of(event: Event) -> str:
    """A line, or nothing. The event is masked."""
    data = event.data
    if is_aside(event.run):
        return ""
    if event.type == "tool.requested" and data["name"] not in (DONE, SUBMIT):
        return f"- {_span(headline_of(data))}\n"
    if event.type == "tool.finished" and data["status"] != "ok":
        last_line = data["output"].strip().rpartition("\n")[2]
        return f"  - {data['status']} {_span(last_line) if last_line else ''}\n"
    if event.type == "stage.started":
        return f"- Stage {_span(data['stage'])}\n"
    return ""


def verdict_of(goal: Details) -> str:
    state = _ENDINGS.get(goal.state, f"is {goal.state}")
    if goal.state == "done":
        state += ", and its check passed" if goal.verified else ", and not verified"
    return f"Goal {goal.id} {state}."


def ending_of(goal: Details) -> str:
    """For a goal that is done, its answer alone."""
    if goal.state == "done":
        return goal.result or verdict_of(goal)
    return f"{verdict_of(goal)} A further message goes on with it.\n\n{goal.result or ''}".strip()


def call_mark(goal: str, call: str) -> str:
    return f"Goal {goal} waits at call {call}."


def question_of(goal: str, question: Question, masker: Masker) -> str:
    call, review, _ = question
    if question.wants_words:
        return masker.mask(review.reason)
    lines, is_diff = lines_of(question, masker)
    always = f", `always` for {_span(masker.mask('; '.join(review.rule)), None)}"
    what = "" if review.tier == APPROVE else f"{call.name} needs approval. "
    parts = [
        f"{call_mark(goal, call.id)} {_span(masker.mask(what + review.reason), None)}",
        _block("\n".join(lines), "diff" * is_diff),
        f"**{UNCONFINED}**" * review.lifts_sandbox,
        f"Reply `yes`{always * bool(review.rule)}, or `no` with any reason.",
    ]
    return "\n\n".join(filter(None, parts))


def listing_of(goals: Sequence[Row]) -> str:
    lines = (f"- `{goal.id}` {goal.state}: {_span(goal.goal)}" for goal in goals)
    return "\n".join(lines) + "\n\n`/follow ID` takes one up." if goals else "There are no goals."


def patch_of(goal: str, diff: Diff) -> str:
    if not diff.changed_count:
        return f"Goal {goal} has changed no file."
    rest = f"\n\n`rx diff {goal}` has the rest." * (diff.next_offset is not None)
    return _block(diff.patch, "diff") + rest


def _span(text: str, most: int | None = _LINE) -> str:
    flat = " ".join(text[: most and most * 10].split())
    flat = flat if most is None or len(flat) <= most else flat[:most] + "..."
    return f"{(ticks := _ticks(flat, 1))} {flat} {ticks}" if "`" in flat else f"`{flat}`"


def _block(text: str, language: str) -> str:
    return "\n".join([(ticks := _ticks(text, 3)) + language, text.removesuffix("\n"), ticks])


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])

"""Summaries of goals' logs, for the model that reports on them. No model makes them."""

from collections.abc import Sequence

from rx.advisers.context import tokens
from rx.app.chatting.goals import Goal
from rx.app.home import Home
from rx.app.record import GoalRecord
from rx.app.serving.reports import Report, Step, Writer, told_of

_MOST_STEPS, _STEP_TOKENS, _TITLE_TOKENS = 12, 120, 40
STATES = {
    "running": "is still running",
    "waiting": "waits for the user",
    "done": "is done",
    "failed": "has failed",
    "crashed": "has crashed",
    "interrupted": "was stopped",
    "limit": "stopped at a limit",
    "model_error": "stopped, as its model failed",
}


def overview(goals: Sequence[Goal]) -> str:
    return "\n".join(f"{_headline(g.id, g.state)}: {_flat(g.text, _TITLE_TOKENS)}" for g in goals)


def brief(goal: str, most_tokens: int) -> str:
    writer = Writer()
    with Home() as home:
        if not (found := home.get(goal)):
            return f"Goal {goal} has been removed."
        state, record = home.state_of(found), GoalRecord.of(home.store.read(goal))
        report = writer.report(told_of(home, found, state, record, lambda text: None), ())
        count = min(max(most_tokens // 2 // _STEP_TOKENS, 1), _MOST_STEPS)
        steps = writer.steps(home.store.read(goal), count, None)
    lines = [
        f"{_headline(goal, state)}, after {report.steps} steps and {report.seconds:.0f} seconds.",
        f"Its task: {_flat(report.goal, most_tokens // 8)}",
        *_standing(report, most_tokens // 4),
        *(line for step in steps for line in _step(step)),
    ]
    return tokens.clip("\n".join(lines), most_tokens)


def _headline(goal: str, state: str) -> str:
    return f"Goal {goal} {STATES.get(state, state)}"


def _standing(report: Report, most: int) -> list[str]:
    lines = []
    if asked := report.waiting:
        what = "an answer" if asked.is_question else f"approval of {asked.tool} {asked.args}"
        lines.append(f"It waits for {_flat(f'{what}: {asked.reason}', most)}")
    elif report.result and report.state != "running":
        lines.append(f"Its last words: {_flat(report.result, most)}")
    if report.state == "done":
        lines.append("Its check passed." if report.verified else "No check has verified that.")
    if report.changed_files:
        names = _flat(", ".join(report.changed_files), most // 2)
        lines.append(f"It changed {report.changed_count} files: {names}")
    return lines


def _step(step: Step) -> list[str]:
    calls = [call for call in step.calls if call.tool != "done"][-2:]
    most = _STEP_TOKENS // (2 * len(calls) + 1)
    said = [f"Step {step.step} said: {_flat(step.text, most)}"] if step.text.strip() else []
    return said + [
        f"Step {step.step}: {c.tool} {_flat(c.args, most)} -> {c.status or 'not finished'}. "
        + _flat(c.output, most)
        for c in calls
    ]


def _flat(text: str, most: int) -> str:
    """On one line, so that it can't pose as another part of the summary."""
    return tokens.clip(" ".join(text[: 200 * most].split()), most, " ... ")

"""After a failed attempt: a new run, with the user's words and a note, on restored files."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from zlib import crc32

from rx.app.snapshotting import NAMED, Snapshots
from rx.app.timeline import FORKED, Timeline
from rx.core import events as ev
from rx.core.journal import Journal
from rx.core.runs import ATTEMPT_STARTED
from rx.core.state import State, fold

SOURCE = "attempts"
_CARRIED = ("user", "attachment", "memory")
_SUMMARY_CHARS, _CHECK_CHARS, _EARLIER_ATTEMPTS = 300, 1000, 3


def open_attempt(
    failed: State, outcome: ev.RunStopped, number: int, log: Iterable[ev.Event]
) -> tuple[State, list[ev.Payload]]:
    """The new run's state, and the events that lead to it."""
    assert failed.settings
    briefing, failures, goal = _briefing(log)
    seed = crc32(f"{goal} {number}".encode()) >> 1
    settings = replace(failed.settings, model=failed.settings.model | {"seed": seed})
    summary = " ".join(outcome.summary.split())[:_SUMMARY_CHARS]
    note = _note(number, [*failures, summary], failed)
    started = ev.Other(ATTEMPT_STARTED, {"number": number, "failure": summary})
    opening: list[ev.Payload] = [settings, *briefing, ev.MessageAdded(note, SOURCE), started]
    state = reduce(fold, opening, State(f"attempt-{number}"))
    return state._replace(steps=failed.steps), opening


def _briefing(log: Iterable[ev.Event]) -> tuple[list[ev.MessageAdded], list[str], str]:
    """All that the user has said, how the attempts so far failed, and the goal's ID."""
    said: list[ev.MessageAdded] = []
    check: list[ev.MessageAdded] = []
    failures: list[str] = []
    working, goal = ev.MAIN, ""
    for event in log:
        match event.payload:
            case ev.GoalStarted(text):
                said, goal = [ev.MessageAdded(text, "user")], event.goal
            case ev.MessageAdded() as message if event.run == working:
                said += [message] * (message.source in _CARRIED)
                check = [message] if message.source == "check" else check
            case ev.RunStopped("done", summary) if event.run == ev.MAIN:
                said.append(ev.MessageAdded(f"That much is done, and stays: {summary}", SOURCE))
                failures = []
            case ev.Other(kind) if kind == FORKED:
                said.append(ev.MessageAdded("The files hold the work done up to here.", SOURCE))
            case ev.Other(kind, data) if kind == ATTEMPT_STARTED:
                working = event.run
                failures.append(data["failure"])
    return [*said, *check], failures, goal


def _note(number: int, failures: list[str], failed: State) -> str:
    shown = failures[-_EARLIER_ATTEMPTS:]
    lines = [f"Attempt {n} failed: {text}" for n, text in enumerate(shown, number - len(shown))]
    if check := failed.failed_checks.last:
        lines.append(f"Its last check gave:\n{check.text.strip()[-_CHECK_CHARS:]}")
    lines.append(
        "The files are restored to how they were before. Start afresh, and try another way."
    )
    return "\n".join(lines)


def start_afresh(snapshots: Snapshots, timeline: Timeline, journal: Journal) -> list[ev.Payload]:
    """Put back what the failed attempts changed. Returns what the model has to be told."""
    plan = snapshots.plan_revert(timeline.spans[timeline.attempts_from :])
    failed = snapshots.restore(journal, plan, "attempt")
    kept = [*plan["conflicts"], *plan["lost"], *plan["left"], *failed][:NAMED]
    text = "Not restored: " + "; ".join(f"{file['path']} ({file['why']})" for file in kept)
    return [ev.MessageAdded(text, SOURCE)] if kept else []

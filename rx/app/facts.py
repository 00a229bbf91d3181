"""What there is to say about a goal, for `rx show` and the servers."""

from collections.abc import Callable
from contextlib import suppress

from rx.app.attendant import Question
from rx.app.home import Home
from rx.app.options import HERE
from rx.app.record import GoalRecord
from rx.core.errors import RxError
from rx.core.events import Json, MessageAdded
from rx.core.ports import GoalSummary

_FILES_NAMED = 20


def facts_of(
    home: Home, found: GoalSummary, state: str, record: GoalRecord, question: Question | None
) -> Json:
    """What the model wrote is in there unmasked."""
    stop, settings, call = record.state.stopped, record.settings, record.open_call
    letters, tally = [letter for _, letter in home.store.inbox(found.id)], record.tally
    return {"id": found.id, "state": state, **found._asdict()} | {
        "copy": settings.options.get("copy"),
        "origin": settings.options.get("origin"),
        "forked": record.timeline.forked,
        "attempt": record.timeline.attempt,
        "attempts": settings.options.get("attempts") or 1,
        "undone": bool(record.timeline.undone),
        "applied": bool(record.timeline.applied),
        "flow": _flow(record, state),
        "model": settings.model,
        "check": settings.check,
        "max_steps": settings.max_steps,
        "worker": settings.options.get("worker"),
        "place": record.place,
        "pid": home.store.writer(found.id),
        "sandbox": settings.options["sandbox"],
        "protection": settings.options.get("protection"),
        "approvals": settings.options["approvals"],
        "waiting": question
        and {**vars(question.review), "name": question.call.name, "args": question.call.args},
        "open_call": call and {"call": call.id, "name": call.name, "args": call.args},
        "unread": [letter.text for letter in letters if isinstance(letter, MessageAdded)],
        "input_tokens": tally.input_tokens,
        "output_tokens": tally.output_tokens,
        "replies_without_usage": tally.replies_without_usage,
        "seconds": round(tally.seconds, 3),
        "summary": stop and stop.summary,
        "verified": bool(stop and stop.verified),
        "log": str(home.mirror(found.id).path),
    }


def _flow(record: GoalRecord, state: str) -> Json | None:
    if not record.flow:
        return None
    from rx.app.staging.standing import standing_of

    return standing_of(record.flow, state)


def changed_files(
    home: Home, goal: str, record: GoalRecord, say: Callable[[str], None]
) -> Json | None:
    """None where only the goal's worker knows: a look must not wait for another machine."""
    options, spans = record.settings.options, record.timeline.between(0)
    if not (spans and options["worker"] in HERE):
        return None
    from rx.app.changes.reaching import snapshots_of

    with suppress(RxError), snapshots_of(home, goal, options, record.place, say) as snapshots:
        return snapshots.ask("changes", spans=spans, most=_FILES_NAMED)
    return None

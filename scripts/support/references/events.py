"""Every type of event, with its fields."""

import inspect
import json
from collections.abc import Iterator
from dataclasses import MISSING, Field, fields

from rx.app.event_types import OTHER_TYPES
from rx.core.events import PAYLOAD_TYPES, ProposedCall, ToolSpec, Usage

from .markdown import code, table
from .source import annotations

# What a field's name and type leave unsaid. A name that the class lacks is an error.
_NOTES = {
    "goal.started": {"workspace": "The local folder, also with a far worker."},
    "run.configured": {
        "model": "Of a key, only its variable's name.",
        "options": "`options.tools` holds the source, tier and time-out of each tool beyond the "
        "default six.",
        "rules": "The version of the kernel's behaviour.",
    },
    "message.added": {
        "source": "Also [`memory`](../memory.md#in-goals), `workspace` for [files shown to a small "
        "model](../small-models.md), or `x.NAME` for a plugin's adviser.",
        "blocks": "An image is `type`, `media_type` and `data` in base64.",
    },
    "model.failed": {
        "retry_in_s": "Null: rx gave up.",
        "usage": "Null unless the server reported it, as for a withheld reply. It counts towards "
        "budgets and totals.",
    },
    "tool.requested": {
        "call": "rx's own ID.",
        "name": "`done` is a call too, and the check is one named `check`.",
    },
    "call.reviewed": {
        "gate": "`policy`, `coach`, `hook`, `ask_user`, `guard`, `flow` or a plugin's name.",
        "tier": "Also `question` for `ask_user`, and `approve` for a flow's approval.",
        "lifts_sandbox": "Once cleared, the call runs unconfined.",
        "rule": 'What an answer of "always" would cover.',
    },
    "approval.answered": {"reason": "To a question, the answer."},
    "context.compacted": {"drop_blocks": "See [compaction](../context.md#compaction)."},
    "run.stopped": {
        "verified": "A check passed.",
        "explicit_done": "The model called `done`.",
        "retryable": "An unchanged resume may succeed.",
    },
}
_USAGE = (
    "The last three are parts of the first two. Where [energy](../insight.md#energy) is measured, "
    "it also has `joules` and `meter`."
)


def page() -> Iterator[str]:
    yield "# Events"
    yield "What `data` holds in each line of [the log](../log.md#events)."
    yield "## The kernel's"
    yield (
        "In [Python](../python.md#events), an event's `payload` has the class that is named. "
        "`Json` is any object. A log of an earlier release may lack a field that has a default."
    )
    for name, kind in PAYLOAD_TYPES.items():
        yield f"### {name}"
        yield f"`rx.events.{kind.__name__}`. {inspect.getdoc(kind)}"
        notes, types = dict(_NOTES.get(name, {})), annotations(kind)
        rows = [
            [code(each.name), code(types[each.name]), _default(each), notes.pop(each.name, "")]
            for each in fields(kind)
        ]
        if notes:
            raise SystemExit(f"{name} has no {', '.join(notes)}. Mend {__file__}.")
        yield table(["field", "type", "default", "note"], rows)
    yield "## Their parts"
    for part in (Usage, ProposedCall, ToolSpec):
        yield from (f"### {part.__name__}", part.__doc__ or "", _USAGE * (part is Usage))
        yield table(["field", "type"], ([*map(code, row)] for row in annotations(part).items()))
    yield "## Other events"
    yield "Their `payload` is an `rx.events.Other`, with `type` and `data`."
    yield table(["type", "`data`"], ([code(name), text] for name, text in OTHER_TYPES.items()))


def _default(field: Field[object]) -> str:
    value = field.default if field.default_factory is MISSING else field.default_factory()
    return "" if value is MISSING else code(json.dumps(value))

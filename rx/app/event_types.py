"""The types of event that rx writes, so that a misspelt one in a hook is noticed."""

from fnmatch import fnmatchcase

from rx.app.lineage import FLOW_ASKING, FLOW_STARTED, JUDGED, TOLD
from rx.core.events import PAYLOAD_TYPES
from rx.flows import ledger

EVENT_TYPES = (
    *PAYLOAD_TYPES,
    *("attempt.started", "check.touched", "goal.forked", "model.routed", "worker.attached"),
    *("workspace.changed", "workspace.copied", "workspace.restored", "workspace.restoring"),
    *("workspace.snapshotted", "workspace.unwatched", JUDGED),
    *(FLOW_STARTED, FLOW_ASKING, TOLD, *ledger.TYPES),
)


def why_no_type(pattern: str) -> str | None:
    if any(fnmatchcase(name, pattern) for name in EVENT_TYPES):
        return None
    from difflib import get_close_matches

    nearest = get_close_matches(pattern, EVENT_TYPES, 1, 0)[0]
    return f"names {pattern!r:.60}, which is no type of event. The nearest is `{nearest}`"

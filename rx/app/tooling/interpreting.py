"""Tells the model when the `python` tool has lost what its earlier calls defined.

A worker knows only that it started an interpreter. After a resume or in a fork, it is the log that
shows whether the conversation had another.
"""

from collections.abc import Iterable
from dataclasses import replace

from rx.app.wiring import Wiring
from rx.core import events as ev

_LOST = "[This ran in a new interpreter: the variables and imports of earlier calls were lost.]"


def with_notice_of_loss(result: ev.ToolFinished, wiring: Wiring) -> ev.ToolFinished:
    about = result.details.get("interpreter")
    is_new = isinstance(about, dict) and about.get("new")
    if is_new and _counts_on_state(wiring.read_log()):
        return replace(result, output=f"{_LOST}\n{result.output}")
    return result


def _counts_on_state(log: Iterable[ev.Event]) -> bool:
    """A new attempt is another run, whose conversation has none of the earlier calls."""
    counts, tool, run = False, "", ""
    for event in log:
        if event.type == ev.ToolRequested.type:
            counts, tool, run = counts and event.run == run, event.data["name"], event.run
        elif event.type == ev.ToolFinished.type and tool == "python":
            about = event.data.get("details", {}).get("interpreter")
            counts = not about["gone"] if about else counts or event.data["status"] == "unknown"
    return counts

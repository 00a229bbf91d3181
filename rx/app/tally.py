"""A goal's totals, over all of its runs."""

from datetime import UTC, datetime

from rx.app.lineage import FLOW_ASKING, JUDGED
from rx.app.timeline import FORKED
from rx.core.events import MAIN, Event
from rx.core.runs import ATTEMPT_STARTED, is_step


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Tally:
    """Time spent stopped, dead or waiting for a person is not counted."""

    def __init__(self) -> None:
        self.steps = self.input_tokens = self.output_tokens = 0
        self.replies = self.replies_without_usage = 0
        self.steps_since_message = 0  # the user's latest
        self._working = MAIN
        self.guarded_files_changed: dict[str, None] = {}
        self._spell = (0.0, "")  # the seconds before the current spell of work, and its start
        self._latest = ""

    def add(self, event: Event) -> None:
        if event.type.startswith(("workspace.", FORKED, JUDGED)):
            return  # it may come long after the goal has stopped
        if event.type in ("model.replied", "model.failed"):
            usage = event.data.get("usage") or {}
            self.input_tokens += usage.get("input_tokens") or 0
            self.output_tokens += usage.get("output_tokens") or 0
        if event.type == "model.replied":
            self.steps += is_step(event)
            self.steps_since_message += is_step(event)
            self.replies += 1
            self.replies_without_usage += usage.get("input_tokens") is None
        elif event.type == ATTEMPT_STARTED:
            self._working = event.run
        elif event.type == "message.added" and event.run == self._working:
            self.steps_since_message *= event.data["source"] != "user"
        elif event.type == "tool.finished":
            changed = event.data.get("details", {}).get("guarded_files_changed", ())
            self.guarded_files_changed.update(dict.fromkeys(changed))
        if not self._spell[1] or (event.run == MAIN and event.type == "goal.resumed"):
            self._spell = (self.seconds, event.at)
        self._latest = event.at
        is_asked = event.type == "call.reviewed" and event.data.get("verdict") == "ask"
        if is_asked or event.type == FLOW_ASKING:
            self._spell = (self.seconds, "")

    @property
    def seconds(self) -> float:
        return self.seconds_at(self._latest)

    def seconds_at(self, moment: str) -> float:
        before, since = self._spell
        try:
            spell = datetime.fromisoformat(moment) - datetime.fromisoformat(since)
        except (ValueError, TypeError):
            return before
        return before + max(spell.total_seconds(), 0)

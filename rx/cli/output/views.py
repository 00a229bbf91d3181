"""The three ways to watch a goal: readable text, the log's own lines, or only the answer."""

import math
import re

from rx.app.attendant import Question
from rx.app.options import flag_of
from rx.app.record import near_workspace
from rx.app.tally import Tally
from rx.app.timeline import CHECK_TOUCHED
from rx.cli.output import formats
from rx.cli.output.screen import complain, err, out, say
from rx.core import events as ev
from rx.core.history import Call
from rx.core.ports import DeltaKind
from rx.core.runs import is_aside
from rx.core.state import FINAL
from rx.stores.jsonl import to_line


class View:
    """Shows nothing on standard output. Faults and the next step go to standard error."""

    def __init__(self) -> None:
        self.tally = Tally()
        self.goal = ""
        self.doubt = ""  # about the check that has passed
        self._settings: ev.Json = {}
        self._latest: dict[str, ev.Event] = {}

    def recall(self, event: ev.Event) -> None:
        self.goal = event.goal
        self.tally.add(event)
        if is_aside(event.run):
            return
        if event.type == ev.RunConfigured.type:
            self._settings = {**event.data.get("options", {}), "max_steps": event.data["max_steps"]}
        elif event.type in (CHECK_TOUCHED, ev.GoalResumed.type):
            self.doubt = event.data.get("warning", "")
        self._latest[event.type] = event

    def show(self, event: ev.Event) -> None:
        self.recall(event)
        if event.type == ev.ModelFailed.type and event.data.get("retry_in_s") is not None:
            wait = formats.duration(event.data["retry_in_s"])
            self.say(f"{event.data['error']} Retrying in {wait}.")

    def delta(self, kind: DeltaKind, text: str) -> None:
        pass

    def say(self, text: str) -> None:
        say(text)

    def close(self) -> None:
        pass

    def conclude(self, stop: ev.RunStopped) -> int:
        """Explain a stop that is no answer, and return its exit code."""
        if changed := self.tally.guarded_files_changed:
            self.say(
                f"A command changed {', '.join(changed)}, which can run code or loosen settings "
                "later. Look at the change before you go on."
            )
        if stop.source == "fork":
            self.say(f"{stop.summary} It has not run yet.")
        elif stop.reason == "waiting" and stop.source == "kernel":
            self._show_waiting_call()
        elif stop.reason in ("model_error", "waiting"):
            complain(stop.summary)
        if stop.reason not in FINAL:
            self.print_way_on(self._higher_limit(stop) if stop.reason == "limit" else "")
        return formats.exit_code(stop)

    def _show_waiting_call(self) -> None:
        from rx.cli.output.question import show_question

        request = self._latest[ev.ToolRequested.type].data
        review = self._latest[ev.CallReviewed.type].payload
        assert isinstance(review, ev.CallReviewed)
        call = Call(request["call"], request["name"], request["args"])
        show_question(err, question := Question(call, review, near_workspace(self._settings)))
        err.line(err.paint(formats.ways_to_answer(self.goal, question)))

    def _higher_limit(self, stop: ev.RunStopped) -> str:
        name = stop.source if stop.source in self._settings else "max_steps"
        limit = self._settings[name]
        if name == "max_total_tokens":
            limit = max(limit, self.tally.input_tokens + self.tally.output_tokens)
        elif name == "max_time":
            limit = math.ceil(max(limit, self.tally.seconds))
        elif name == "max_cost" and (spent := re.search(r"\$([\d.]+) of", stop.summary)):
            limit = max(limit, float(spent[1]))
        return f" {flag_of(name)} {limit * 2:.12g}"

    def print_way_on(self, options: str = "") -> None:
        err.line(err.paint(f"Continue with: {formats.rx_name()} resume {self.goal}{options}"))


class JsonView(View):
    def show(self, event: ev.Event) -> None:
        out.raw(to_line(event))
        super().show(event)


class QuietView(View):
    def conclude(self, stop: ev.RunStopped) -> int:
        if stop.reason == "done" or stop.explicit_done:
            out.line(out.paint(stop.summary))
        elif stop.reason not in ("model_error", "waiting"):
            complain(stop.summary)
        if self.doubt:
            self.say(f"The check passed, but {self.doubt}.")
        return super().conclude(stop)


def view_for(as_json: bool, quiet: bool) -> View:
    if as_json or quiet:
        return JsonView() if as_json else QuietView()
    from rx.cli.output.transcript import Transcript

    return Transcript()

"""The three ways to watch a goal: readable text, the log's own lines, or only the answer."""

import math
import re

from rx.app.attendant import Question
from rx.app.lineage import is_working_run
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
        self._calls: dict[str, ev.ToolRequested] = {}  # those that have no result yet
        self._asked: dict[str, ev.Event] = {}  # of those, the reviews that wanted a person
        self._answered: set[str] = set()
        self._workspaces: dict[str, str | None] = {}  # by run

    def recall(self, event: ev.Event) -> None:
        self.goal = event.goal
        self.tally.add(event)
        if is_aside(event.run):
            return
        kind, data = event.type, event.data
        if kind == ev.RunConfigured.type:
            self._workspaces[event.run] = near_workspace(data.get("options", {}))
            if is_working_run(event.run):
                self._settings = {**data.get("options", {}), "max_steps": data["max_steps"]}
        elif kind in (CHECK_TOUCHED, ev.GoalResumed.type):
            self.doubt = data.get("warning", "")
        elif kind == ev.ToolRequested.type:
            self._calls[data["call"]] = ev.ToolRequested(data["call"], data["name"], data["args"])
        elif kind == ev.CallReviewed.type and data["verdict"] == "ask":
            self._asked[data["call"]] = event
        elif kind == ev.ApprovalAnswered.type:
            self._answered.add(data["call"])
        elif kind == ev.ToolFinished.type:
            self._calls.pop(data["call"], None)
            self._asked.pop(data["call"], None)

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

    def warn_of_guarded_files(self) -> None:
        if changed := self.tally.guarded_files_changed:
            self.say(
                f"A command changed {', '.join(changed)}, which can run code or loosen settings "
                "later. Look at the change before you go on."
            )

    def conclude(self, stop: ev.RunStopped) -> int:
        """Explain a stop that is no answer, and return its exit code."""
        self.warn_of_guarded_files()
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

        for call_id in sorted(self._asked.keys() - self._answered):
            request, event = self._calls[call_id], self._asked[call_id]
            review, call = event.payload, Call(call_id, request.name, request.args)
            assert isinstance(review, ev.CallReviewed)
            show_question(err, question := Question(call, review, self._workspaces[event.run]))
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

"""The three ways to watch a goal: readable text, the log's own lines, or only the answer."""

from rx.app.record import Tally
from rx.cli.output import formats
from rx.cli.output.screen import complain, err, out, say
from rx.core import events as ev
from rx.core.ports import DeltaKind
from rx.stores.jsonl import to_line


class View:
    """Shows nothing on standard output. Faults and the next step go to standard error."""

    def __init__(self) -> None:
        self.tally = Tally()
        self.goal = ""
        self.max_steps = 0

    def recall(self, event: ev.Event) -> None:
        self.goal = event.goal
        self.tally.add(event)
        if event.type == ev.RunConfigured.type and event.run == ev.MAIN:
            self.max_steps = event.data["max_steps"]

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
        if stop.reason in ("model_error", "waiting"):
            complain(stop.summary)
        if stop.reason not in ("done", "failed"):
            self.print_way_on(f" --max-steps {self.max_steps * 2}" * (stop.reason == "limit"))
        return formats.exit_code(stop)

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
        return super().conclude(stop)


def view_for(as_json: bool, quiet: bool) -> View:
    if as_json or quiet:
        return JsonView() if as_json else QuietView()
    from rx.cli.output.transcript import Transcript

    return Transcript()

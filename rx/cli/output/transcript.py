"""A goal as readable text, step by step."""

import codecs
from typing import TYPE_CHECKING

import orjson

from rx.app.attendant import QUESTION
from rx.app.lineage import DELEGATE, FLOW_STARTED, JUDGED, RX, SUBMIT, is_sub_run
from rx.app.record import near_workspace
from rx.app.timeline import BRANCH, CHANGED, FORKED, RESTORING
from rx.cli.output import formats
from rx.cli.output.activity import Activity
from rx.cli.output.answer import SummaryReader
from rx.cli.output.changes import print_ending
from rx.cli.output.screen import Style, masker, out
from rx.cli.output.views import View
from rx.core import events as ev
from rx.core.kernel import CHECK_FAILED
from rx.core.ports import DeltaKind
from rx.core.runs import ASIDE, ATTEMPT_STARTED, is_aside
from rx.core.state import DONE
from rx.host import exhibits
from rx.host.masking import MaskedStream

if TYPE_CHECKING:
    from rx.cli.output.stages import StageLines

_NOTES = ("kernel", "stuck", exhibits.SOURCE)  # the messages that a stage has to itself
_OUTPUT_LINES, _DIFF_LINES, _COMMAND_LINES, _LINE_CHARS = 5, 24, 6, 200
_SYMBOLS = {"call": "●", "ok": "✓", "bad": "✗", "paused": "■", "bar": "│", "dot": " · "}
_PLAIN = {"call": "*", "ok": "", "bad": "", "paused": "", "bar": "|", "dot": ", "}
_DIFF_STYLES: dict[str, Style] = {"+": "green", "-": "red"}
_ACTIVITIES = {"reasoning": "thinking", "call": "writing a call", "output": "running"}


class Transcript(View):
    """With `full`, nothing is shortened. Without `live`, the events are old: nothing is awaited."""

    def __init__(self, *, full: bool = False, live: bool = True) -> None:
        super().__init__()
        self._full, self._live = full, live
        self._marks = _SYMBOLS if out.has_symbols else _PLAIN
        self._activity = Activity(out)
        self._stages: StageLines | None = None
        self._unshown = [DONE]  # the calls that end a run. What they say is shown with that end
        self._model = self._text = self._seen = ""
        self._masking = MaskedStream(masker())
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._streamed = self._introduced = False
        self._working, self._summary = ev.MAIN, SummaryReader()
        self._changed: ev.Json | None = None
        self._said: list[str] = []  # the last two replies, which the final answer may repeat

    def recall(self, event: ev.Event) -> None:
        super().recall(event)
        if event.type == ev.GoalStarted.type:
            self._text = event.data["text"]
        elif event.type == ATTEMPT_STARTED:
            self._working = event.run
        elif event.type in (CHANGED, RESTORING):
            self._changed = event.data if event.type == CHANGED else None
        elif self._stages:
            self._stages.recall(event)
        elif event.type == FLOW_STARTED:
            from rx.cli.output.stages import StageLines

            self._stages, self._unshown = StageLines(full=self._full), [DONE, SUBMIT]

    def delta(self, kind: DeltaKind, text: str) -> None:
        # In envelope mode, a question's answer comes as `done`.
        if kind == "call" and self._is_a_question and not self._stages:
            answer = self._summary.feed(text)
            kind, text = ("text", answer) if self._summary.text else (kind, text)
        if kind != "text":
            if self._streamed:
                self._stream(self._masking.flush())
                out.end_line()
            self._activity.add(_ACTIVITIES[kind], text)
        elif text := text if self._streamed else text.lstrip():
            self._streamed, self._seen = True, self._seen + text
            self._stream(self._masking.feed(text.encode("utf-8", "replace")))

    @property
    def _is_a_question(self) -> bool:
        return bool(self._settings.get("kind", "goal") != "goal")

    def _was_asked(self, call: str) -> bool:
        """The result then holds the user's answer."""
        return call in self._asked and self._asked[call].data.get("tier") == QUESTION

    def _stream(self, data: bytes) -> None:
        if data:
            out.write(out.paint(self._decoder.decode(data)))

    def close(self) -> None:
        self._activity.end()

    def show(self, event: ev.Event) -> None:
        with out.in_one_write():
            self._show(event)

    def _show(self, event: ev.Event) -> None:
        self._activity.end()
        self._stream(self._masking.flush())
        answers = event.type in (ev.ToolFinished.type, ev.CallReviewed.type)
        request = self._calls.get(event.data["call"]) if answers else None
        if event.type == ev.ModelFailed.type:
            out.end_line()
            out.flush()  # before the notice on standard error
        super().show(event)
        if not self._introduced:
            self._introduced = True
            self._introduce()
        match event.payload:
            case ev.Other(kind, data):
                self._show_other(kind, data)
                if self._stages:
                    self._stages.show(event)
            case ev.ModelRequested() if is_aside(event.run):
                is_summary = event.run.startswith(f"{ASIDE}summary")
                self._await("summarising older steps" if is_summary else "asking another model")
            case ev.RunStopped() as stop if event.run == ev.MAIN:
                self._show_stop(stop)
            case ev.RunStopped("done", summary, source="kernel") if (
                self._stages and self._stages.has_a_model(event.run)
            ):
                self._show_stage_result(event.run, summary)
            case ev.RunConfigured() as settings if is_sub_run(event.run):
                self._show_stage_model(settings.model)
            case ev.GoalResumed() if is_sub_run(event.run):
                pass
            case ev.MessageAdded(source=source) if is_sub_run(event.run) and source not in _NOTES:
                pass  # the goal's own were shown, and so were the artifacts and the rejections
            case _ if event.run != self._working and not is_sub_run(event.run):
                pass  # an aside, or the opening of an attempt, which repeats what was shown
            case ev.GoalResumed():
                self._show_resume()
            case ev.RunConfigured() as settings:
                self._show_settings(settings)
            case ev.MessageAdded() as message:
                self._show_message(message)
            case ev.ModelRequested():
                self._streamed, self._summary, self._seen = False, SummaryReader(), ""
                self._await("waiting for the model")
            case ev.ModelReplied() as reply:
                if reply.text.strip():
                    self._turn_to(event.run)
                self._show_reply(reply)
            case ev.ModelFailed(error=error, retry_in_s=None) if not self._live:
                out.line(out.paint(error, "red"))
            case ev.ToolRequested() as call if call.name not in self._unshown:
                self._turn_to(event.run)
                self._show_call(call)
            case ev.ToolFinished() as result if request:
                if request.name not in self._unshown and self._turn_to(event.run):
                    self._show_call(request)
                self._show_result(request, result)
            case ev.CallReviewed(verdict="allow") if request and request.name != DONE:
                self._await("running")
            case ev.ApprovalAnswered(asked, True, lifts_sandbox=lifted) if not self._was_asked(
                asked
            ):
                out.line(out.paint(f"  approved{', outside the sandbox' * lifted}", "yellow"))
                self._await("running")
            case ev.ContextCompacted():
                out.line(out.paint("Older steps were shortened to fit the window.", "dim"))

    def _turn_to(self, run: str) -> bool:
        return bool(self._stages and self._stages.turn_to(run))

    def _show_stage_result(self, run: str, summary: str) -> None:
        if summary not in self._said and not run.endswith(f".{DELEGATE}"):
            self._turn_to(run)
            self._said = [summary]
            out.line(out.paint(summary))

    def _show_stage_model(self, spec: ev.Json) -> None:
        if spec["provider"] != RX and model_name(spec) not in self._model:
            out.line(out.paint(model_name(spec), "dim"))

    def _show_other(self, kind: str, data: ev.Json) -> None:
        if kind == ATTEMPT_STARTED:
            self._said = []
            out.line(out.paint(f"Attempt {data['number'] - 1} failed: {data['failure']}", "red"))
            out.line(out.paint(f"Attempt {data['number']}", "bold"))
        elif kind == RESTORING:
            who = "rx" if data["why"] in ("attempt", "rollback", BRANCH) else f"`rx {data['why']}`"
            verb = "changed" if data["why"] in ("apply", BRANCH) else "reverted"
            out.line(out.paint(f"{who} {verb} {formats.count(data['count'], 'file')}.", "dim"))
        elif kind == FORKED:
            out.line(out.paint(f"Forked from {data['parent']} after step {data['step']}.", "dim"))
        elif kind == JUDGED:
            out.line(out.paint(formats.verdict_in_words(data), "dim"))
        elif kind == "model.routed":
            out.line(out.paint(data["reason"], "yellow" if data.get("from") else "dim"))

    def _await(self, label: str) -> None:
        if self._live:
            self._activity.begin(label)

    def _introduce(self) -> None:
        text = self._text if self._full else formats.one_line(self._text, _LINE_CHARS)
        out.line(f"{out.paint(f'goal {self.goal}', 'bold')}: {out.paint(text)}")

    def _show_resume(self) -> None:
        out.line(out.paint(f"Resumed after {formats.count(self.tally.steps, 'step')}.", "dim"))
        for call in self._calls.values():
            if call.name not in self._unshown:
                self._show_call(call)

    def _show_settings(self, settings: ev.RunConfigured) -> None:
        parts = [model_name(settings.model)] * (settings.model.get("provider") != RX)
        if settings.model.get("tool_mode") == "envelope":
            parts.append("envelope mode")
        near = near_workspace(settings.options)
        parts.append(formats.short_path(near) if near else settings.options.get("worker", ""))
        parts += [
            f"{n} {settings.options[n]}" for n in ("profile", "flow") if n in settings.options
        ]
        if (sandbox := settings.options.get("sandbox", "workspace")) != "workspace":
            parts.append(f"sandbox {sandbox}")
        parts += settings.options.get("instructions", [])
        if (line := self._marks["dot"].join(filter(None, parts))) != self._model:
            self._model = line
            out.line(out.paint(line, "dim"))

    def _show_message(self, message: ev.MessageAdded) -> None:
        if message.source == "user":
            out.line(out.paint(f"> {message.text}", "bold"))
        elif self._full:
            out.line(out.paint(f"{message.source}: {message.text}", "dim"))
        elif message.source == "attachment":
            out.line(out.paint(message.text.partition("\n")[0], "dim"))
        elif message.source == "memory":
            from rx.host.citing import sources_in

            names = ", ".join(map(formats.short_path, sources_in(message.text)))
            out.line(out.paint(f"rx: recalled {formats.one_line(names, 4 * _LINE_CHARS)}", "dim"))
        elif message.source == exhibits.SOURCE:
            if shown := [e.path for e in exhibits.read_showing(message.text).exhibits]:
                names = formats.one_line(", ".join(sorted(shown)), _LINE_CHARS)
                out.line(out.paint(f"rx: showed the model {names}", "dim"))
        elif message.source != "check" and not message.text.startswith(CHECK_FAILED):
            out.line(out.paint(f"rx: {formats.one_line(message.text, _LINE_CHARS)}", "dim"))

    def _show_reply(self, reply: ev.ModelReplied) -> None:
        if self._full and reply.reasoning:
            out.line(out.paint(reply.reasoning.strip(), "dim"))
        if self._summary.text:
            self._said = [self._summary.text]
        elif text := reply.text.strip():
            self._said = [*self._said[-1:], text]
            if not self._streamed:
                out.line(out.paint(text))
            elif self._stages and (thought := text.removeprefix(self._seen.strip()).strip()):
                out.end_line()  # it came as an argument, and so was not streamed
                out.line(out.paint(thought))
        out.end_line()

    def _show_call(self, call: ev.ToolRequested) -> None:
        subject = call.args.get("command", call.args.get("path"))
        if call.name in self._settings.get("tools", ()):
            values = list(call.args.values())
            subject = values[0] if len(values) == 1 else None
        if not isinstance(subject, str):
            subject = orjson.dumps(call.args).decode() if call.args else ""
        first, *rest = self._head(masker().mask(subject).strip().split("\n"), _COMMAND_LINES)
        mark = out.paint(self._marks["call"], "cyan")
        out.line(f"{mark} {out.paint(call.name, 'bold')} {out.paint(first)}".rstrip())
        for line in rest:
            out.line(out.paint(f"    {line}"))
        self._await("running")

    def _show_result(self, call: ev.ToolRequested, result: ev.ToolFinished) -> None:
        if call.name in self._unshown:
            if result.status != "ok" and not result.output.startswith(CHECK_FAILED):
                out.line(out.paint(f"rx: {result.output}", "yellow"))
            return
        lines, brief = result.output.rstrip("\n").split("\n"), []
        if diff := result.details.get("diff"):
            for line in self._head(diff.rstrip("\n").split("\n"), _DIFF_LINES):
                self._quote(line, _DIFF_STYLES.get(line[:1], "dim"))
        elif result.status == "ok" and call.name in ("read_file", "list_dir") and not self._full:
            brief = [formats.count(len(lines), "line")]
        else:
            for line in self._tail(lines):
                self._quote(line, "dim")
        good = result.status == "ok"
        status = f"{self._marks['ok' if good else 'bad']} {result.status}".strip()
        facts = "".join(self._marks["dot"] + fact for fact in brief)
        facts += self._marks["dot"] + formats.duration(result.duration_ms / 1000)
        out.line(f"  {out.paint(status, 'green' if good else 'red')}{out.paint(facts, 'dim')}")

    def _quote(self, line: str, style: Style) -> None:
        out.line(f"  {out.paint(self._marks['bar'], 'dim')} {out.paint(line, style)}")

    def _head(self, lines: list[str], most: int) -> list[str]:
        if self._full:
            return lines
        more = [f"... {len(lines) - most:,} more lines"] if len(lines) > most + 1 else lines[most:]
        return [_clip(line) for line in lines[:most] + more]

    def _tail(self, lines: list[str]) -> list[str]:
        if self._full:
            return lines
        if len(lines) > _OUTPUT_LINES + 1:
            lines = [f"... {len(lines) - _OUTPUT_LINES:,} earlier lines", *lines[-_OUTPUT_LINES:]]
        return [_clip(line) for line in lines]

    def _show_stop(self, stop: ev.RunStopped) -> None:
        # A fault goes to standard error instead, and what has just been said is not said again.
        fault = stop.reason == "model_error" or (stop.reason == "waiting" and self._live)
        summary = "" if fault else stop.summary
        for text in self._said:
            if summary == text or summary.startswith(text + "\n\n"):
                summary = summary.removeprefix(text).lstrip()
        if summary:
            out.line(out.paint(summary))
        if self._changed and stop.reason != "waiting":
            print_ending(self.goal, self._changed, bool(self._settings.get("origin")))
        is_answer = stop.reason == "done" and self._is_a_question
        out.line(outcome_line(stop, self, is_answer))


def outcome_line(stop: ev.RunStopped, view: View, is_answer: bool) -> str:
    marks, tally = _SYMBOLS if out.has_symbols else _PLAIN, view.tally
    style: Style = "yellow"
    mark, words = marks["paused"], stop.reason.replace("_", " ")
    if stop.reason == "done":
        mark, style = marks["ok"], "green"
        words += " (verified)" if stop.verified else " (not verified)"
        words = "answered" if is_answer else words
    elif stop.reason in ("failed", "model_error"):
        mark, style = marks["bad"], "red"
    facts = [formats.count(tally.steps, "step"), formats.tokens(tally)]
    facts.append(formats.duration(tally.seconds))
    rest = "".join(marks["dot"] + fact for fact in facts)
    doubt = out.paint(f"; but {view.doubt}" * bool(view.doubt), "yellow")
    return out.paint(f"{mark} {words}".strip(), style) + out.paint(rest, "dim") + doubt


def model_name(spec: ev.Json) -> str:
    provider, name = spec.get("provider", ""), spec.get("name", "")
    return f"{name} at {spec.get('base_url')}" if provider == "compatible" else f"{provider}:{name}"


def _clip(line: str) -> str:
    return line if len(line) <= _LINE_CHARS else line[:_LINE_CHARS] + "..."

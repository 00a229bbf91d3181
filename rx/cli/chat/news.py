"""Goals' progress in a chat: a line a call, their endings, and a status line for each."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from rx.app.chatting.goals import Goals
from rx.app.chatting.watching import Watch
from rx.app.home import Home
from rx.app.lineage import SUBMIT
from rx.app.spelling import headline_of
from rx.app.timeline import CHANGED, RESTORING
from rx.cli.chat.questions import Asked, Questions
from rx.cli.output import formats
from rx.cli.output.changes import print_files
from rx.cli.output.screen import Style, masker, out, say
from rx.cli.output.transcript import outcome_line
from rx.cli.output.views import View
from rx.core import events as ev
from rx.core.errors import RxError
from rx.core.runs import ATTEMPT_STARTED, is_aside
from rx.core.state import DONE, FINAL
from rx.host.repeating import every

_POLL_S, _FILES, _SUMMARY_LINES, _STATUS_LINES = 0.15, 8, 40, 4


class GoalLines(View):
    """The steps of a goal from elsewhere show only in its status line."""

    def __init__(self, goals: Goals) -> None:
        super().__init__()
        self._goals, self.doing = goals, "starting"
        self._changed: ev.Json | None = None

    def recall(self, event: ev.Event) -> None:
        super().recall(event)
        if event.type in (CHANGED, RESTORING):
            self._changed = event.data if event.type == CHANGED else None
        elif event.type == ev.ModelRequested.type:
            self.doing = "waiting for the model"
        elif event.type == ev.ToolRequested.type:
            self.doing = formats.one_line(headline_of(event.data), 300)

    def show(self, event: ev.Event) -> None:
        call = self._calls.get(event.data["call"]) if event.type == ev.ToolFinished.type else None
        super().show(event)
        is_own, mark = self.goal in self._goals.own, "●" if out.has_symbols else "*"
        match event.payload:
            case ev.RunStopped() as stop if event.run == ev.MAIN:
                self._show_ending(stop)
            case ev.GoalStarted(text) if not is_own:
                self._line(f"began elsewhere: {text}", "dim")
            case _ if is_aside(event.run) or not is_own:
                pass
            case ev.ToolRequested(name=name) if name not in (DONE, SUBMIT):
                self._line(f"{mark} {self.doing}", "dim")
            case ev.ToolFinished(_, status, output) if status != "ok" and call:
                if call.name != DONE:
                    self._line(f"  {status}: {output.strip().rpartition(chr(10))[2]}", "red")
            case ev.Other(kind, data) if kind == ATTEMPT_STARTED:
                self._line(f"attempt {data['number']}, after: {data['failure']}", "yellow")

    def say(self, text: str) -> None:
        self._line(text, "yellow", most=400)

    def crashed(self) -> None:
        self._line(f"crashed. /resume {self.goal} goes on with it.", "red")

    def _line(self, text: str, style: Style, most: int = 0) -> None:
        text = formats.one_line(text, most or max(out.width - len(self.goal) - 2, 20))
        out.line(f"{out.paint(self.goal, 'cyan')} {out.paint(text, style)}")

    def _show_ending(self, stop: ev.RunStopped) -> None:
        goal, is_answer = self.goal, self._settings.get("kind", "goal") != "goal"
        if stop.reason == "waiting" and self._asked.keys() - self._answered:
            return  # the question says it all
        outcome = outcome_line(stop, self, is_answer and stop.reason == "done")
        out.line(f"{out.paint(goal, 'cyan')} {outcome}")
        lines = masker().mask(stop.summary).strip().split("\n") * (stop.reason != "interrupted")
        if not is_answer and lines[_SUMMARY_LINES:]:
            lines[_SUMMARY_LINES:] = [f"... /show {goal} has the rest."]
        for line in filter(None, lines) if len(lines) == 1 else lines:
            out.line(f"  {out.paint('|', 'dim')} {out.paint(line)}")
        ways = [f"/resume {goal}"] * (stop.reason not in FINAL)
        if stop.reason == "limit":
            ways[0] += self._higher_limit(stop)
        if self._changed and self._changed["count"]:
            print_files(self._changed["files"][:_FILES], self._changed["count"])
            ways += [
                f"/diff {goal}",
                f"/{'apply' if self._settings.get('origin') else 'undo'} {goal}",
            ]
        if ways:
            out.line(out.paint(f"  {'   '.join(ways)}", "dim"))
        self.warn_of_guarded_files()


class News:
    def __init__(self, home: Home, goals: Goals, questions: Questions, left_at: str) -> None:
        self._goals, self._questions = goals, questions
        self._watch = Watch(home, goals.workspace, lambda: GoalLines(goals))
        self._watch.repeat_endings(goals.own, left_at)
        self._say, self._is_first = cache(say), True
        self.paused = threading.RLock()  # whoever holds it has the screen to themselves
        self.status: list[str] = []
        self.running: list[str] = []

    @contextmanager
    def following(self) -> Iterator[None]:
        self.catch_up()
        with every(_POLL_S, self.catch_up):
            yield

    def catch_up(self) -> None:
        with self.paused:
            try:
                self._watch.poll()
            except RxError as error:
                self._say(f"Goals can't be followed for now. {error}")
            followed = self._watch.followed
            waiting = {goal: each.question for goal, each in followed.items() if each.question}
            # One that was parked before the chat opened is not put to the person each time.
            for goal in waiting.keys() - self._goals.own.keys() if self._is_first else ():
                self._questions.drop(Asked(goal, waiting[goal]))
            self._is_first = False
            self._questions.update(waiting)
            self.running = [
                g for g, each in followed.items() if each.is_running and g not in waiting
            ]
            lines = [
                f"{goal} step {followed[goal].viewer.tally.steps}: {followed[goal].viewer.doing}"
                for goal in self.running
            ]
            lines += [
                f"{goal} waits for you: /{'say' if question.wants_words else 'approve'} {goal}"
                for goal, question in waiting.items()
                if goal != (self._questions.current or Asked()).goal
            ]
            if lines[_STATUS_LINES:]:
                lines[_STATUS_LINES - 1 :] = [f"and {len(lines) - _STATUS_LINES + 1} more: /goals"]
            self.status = lines

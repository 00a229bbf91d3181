"""Takes the person's lines one by one, in the main thread, where a signal can break into a wait."""

import os
import re
import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from queue import SimpleQueue
from types import FrameType

from rx.app.chatting.goals import Goals
from rx.app.chatting.log import COMMANDED, ChatLog
from rx.app.chatting.router import Router, Turn
from rx.app.inputs import MAX_BYTES, input_masker
from rx.cli.chat import answering, commands
from rx.cli.chat.console import Console, Line
from rx.cli.chat.news import News
from rx.cli.chat.questions import Asked, Questions
from rx.cli.output.screen import complain, out, say
from rx.core.errors import ModelUnavailable, RxError, UsageError
from rx.core.events import StopRequested
from rx.core.interrupt import Interrupt, Interrupted

_WAKE = signal.SIGUSR1
_CANCEL = StopRequested("interrupted", "Cancelled.", "chat")
# Not a path, as in "/etc/hosts has a typo".
_COMMAND = re.compile(r"/([\w?-]*)(?:\s+(.*))?", re.DOTALL)


class Session:
    def __init__(self, log: ChatLog, goals: Goals, questions: Questions, news: News) -> None:
        self.log, self.goals, self.questions, self.news = log, goals, questions, news
        self.masker, self.router = input_masker(), Router(log, goals, self)
        self.turn: Turn | None = None
        self.doing = ""  # for the status line
        self.is_leaving = self.is_over = False
        self._lines: SimpleQueue[Line | None] = SimpleQueue()
        self._is_talking, self._code = False, 0
        self._beside: list[threading.Thread] = []
        self._console: Console

    def close(self) -> None:
        self.router.close()

    @property
    def queued(self) -> int:
        return self._lines.qsize() - self.is_leaving

    def run(self, console: Console, opening: str | None) -> int:
        self._console = console
        self._attend()
        if opening:
            self.submit(Line(opening))
        with console.opened(), self.news.following():
            while not self.is_over and (line := self._lines.get()):
                self.turn = turn = Turn(Interrupt(), Interrupt())
                if self.is_leaving and console.is_a_person:
                    turn.talking.request(_CANCEL)
                self._take(line)
                self.turn, self.doing = None, ""
            for thread in self._beside:
                thread.join()
            self.news.catch_up()
        return self._code

    def submit(self, line: Line) -> None:
        """An answer, or a stop, does not wait for a long reply to end."""
        command = _COMMAND.fullmatch(line.text.strip())
        is_urgent = command[1] in commands.URGENT if command else answering.is_an_answer(line)
        if is_urgent and self._is_talking and not self.queued and self._console.keeps_replies_apart:
            self._beside.append(threading.Thread(target=self._take, args=[line], daemon=True))
            self._beside[-1].start()
        else:
            self._lines.put(line)

    def cancel(self) -> None:
        for interrupt in self.turn or ():
            interrupt.request(_CANCEL)
        self._wake()

    def end_input(self) -> None:
        """Every line before it is still taken."""
        self.is_leaving = True
        self._lines.put(None)

    def leave(self) -> None:
        """It cuts a reply short, and lets orders through. A second time, it waits for nothing."""
        if self.is_leaving:
            self.abort()
            return
        self.end_input()
        if turn := self.turn:
            turn.talking.request(_CANCEL)
            self._wake()

    def abort(self, code: int = 0) -> None:
        self.is_over, self._code = True, code or self._code
        self.end_input()
        self.cancel()

    def _wake(self) -> None:
        signal.pthread_kill(threading.main_thread().ident or 0, _WAKE)

    def _attend(self) -> None:
        def break_in(number: int, frame: FrameType | None) -> None:
            for interrupt in self.turn or ():
                interrupt.break_in()

        def on_signal(number: int, frame: FrameType | None) -> None:
            if number == signal.SIGINT and self._console.is_a_person:
                self.cancel()
            else:
                self.abort(128 + number)

        signal.signal(_WAKE, break_in)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, on_signal)
        out.on_gone = lambda: self.abort(128 + signal.SIGHUP)

    def _take(self, line: Line) -> None:
        """No fault ends the chat."""
        try:
            self._dispatch(line)
        except Interrupted:
            say("Cancelled." + " Goals go on." * bool(self.news.running))
        except RxError as error:
            self.fail(error)
        except Exception as error:
            if os.environ.get("RX_DEBUG") == "1":
                complain(traceback.format_exc())
            unexpected = f"Something unexpected went wrong: {error!r:.300}. RX_DEBUG=1 shows where."
            self.fail(RxError(unexpected))

    def fail(self, error: RxError) -> None:
        hint = "\nIn the chat, /model NAME does what -m does."
        complain(f"{error}{hint * (isinstance(error, ModelUnavailable) and ' -m' in str(error))}")
        self.note_exit_code(error.exit_code)

    def note_exit_code(self, code: int) -> None:
        if not self._console.is_a_person:
            self._code = self._code or code

    def _dispatch(self, line: Line) -> None:
        data = line.text.strip().encode(errors="replace")
        if len(data) > MAX_BYTES:
            raise UsageError("The text is over 8 MB. Put it in the workspace, and name the file.")
        line = line._replace(text=self.masker.mask(data.decode()))
        if line.text:
            self._console.echo(line.text)
        if command := _COMMAND.fullmatch(line.text):
            commands.run(self, command[1], line._replace(text=command[2] or ""), line.text)
        elif not answering.take_answer(self, line) and line.text and self.turn:
            if (asked := self.questions.current) and asked.draft:
                self.questions.drop(asked)
            self._console.remember(line.text)
            self.doing = "thinking"
            self.router.take(line.text, self.turn)

    def record_command(self, text: str) -> None:
        self._console.remember(text)
        self.log.add(COMMANDED, text=text)

    @contextmanager
    def talking(self, doing: str) -> Iterator[None]:
        self._is_talking, self.doing = True, doing
        try:
            yield
        finally:
            self._is_talking = False

    # What follows is the router's `Listener`.

    def say(self, text: str) -> None:
        say(text)

    def acting(self) -> AbstractContextManager[object]:
        self.doing = self.doing if self._is_talking else "working"
        return self.news.paused

    def did(self, text: str) -> None:
        out.line(out.paint(text))

    @contextmanager
    def replying(self) -> Iterator[None]:
        alone = nullcontext() if self._console.keeps_replies_apart else self.news.paused
        with alone, self.talking("replying"):
            try:
                yield
            finally:
                self._console.end_stream()

    def stream(self, text: str) -> None:
        self._console.stream(text)

    def offer(self, draft: str) -> None:
        self._console.remember(f"/goal {draft}")
        self.questions.ask(Asked(draft=draft))

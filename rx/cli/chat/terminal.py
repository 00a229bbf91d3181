"""The prompt. It stays open, in a thread of its own, and all else is printed above it."""

import asyncio
import io
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import ThreadedCompleter
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.widgets import SearchToolbar

from rx.app.chatting.shelf import typed_lines
from rx.cli.chat.completing import Completions
from rx.cli.chat.console import Line
from rx.cli.chat.keys import key_bindings
from rx.cli.chat.questions import Asked
from rx.cli.chat.session import Session
from rx.cli.output.screen import err, out, safe, say

_TICK_S, _REDRAW_S, _UNFINISHED_ROWS, _ECHOED_LINES = 0.1, 0.03, 8, 20
_DIM = "fg:ansibrightblack"


class Terminal:
    is_a_person = keeps_replies_apart = True

    def __init__(self, session: Session) -> None:
        self._session, self._lock = session, threading.Lock()
        self._unprinted = bytearray()
        self._unfinished = ""  # the reply's last line, which stays in the prompt until it ends
        self._seen: Asked | None = None
        self._doing = "", 0.0
        self._is_closing = False
        history = InMemoryHistory(typed_lines(session.goals.workspace)[::-1])
        self._buffer = Buffer(
            history=history,
            completer=ThreadedCompleter(Completions(session.goals)),
            complete_while_typing=Condition(self._is_typing_a_command),
            accept_handler=self._accept,
        )
        self._history, self._history_has_grown = history, False
        output = Vt100_Output.from_pty(sys.__stdout__ or sys.stdout, os.environ.get("TERM"))
        output.enable_cpr = False  # each print would wait for the terminal to tell its cursor
        self._app: Application[None] = Application(
            self._layout(),
            key_bindings=key_bindings(session),
            output=output,
            color_depth=ColorDepth.from_env() or ColorDepth.ANSI_COLORS_ONLY,
            erase_when_done=True,
            min_redraw_interval=_REDRAW_S,
            before_render=lambda app: self._before_render(),
        )

    def _layout(self) -> Layout:
        def rows(text: Callable[[], str], style: str, *, wraps: bool) -> ConditionalContainer:
            control = FormattedTextControl(text)
            window = Window(control, style=style, wrap_lines=wraps, dont_extend_height=True)
            return ConditionalContainer(window, Condition(lambda: bool(text())))

        search = SearchToolbar(ignore_case=True)
        typing = Window(
            BufferControl(self._buffer, search_buffer_control=search.control, preview_search=True),
            get_line_prefix=self._prefix,
            wrap_lines=True,
            dont_extend_height=True,
        )
        parts: list[AnyContainer] = [
            rows(lambda: self._unfinished[-out.width * _UNFINISHED_ROWS :], "", wraps=True),
            rows(self._status, _DIM, wraps=False),
            typing,
            search,
            CompletionsMenu(max_height=8),
        ]
        return Layout(HSplit(parts), typing)

    def _is_typing_a_command(self) -> bool:
        return self._buffer.text.startswith("/") and "\n" not in self._buffer.text

    def _prefix(self, line: int, wraps: int) -> StyleAndTextTuples:
        if line or wraps:
            return [("", "  ")]
        return [("bold fg:ansiyellow", self._seen.prompt[1])] if self._seen else [("bold", "> ")]

    def _status(self) -> str:
        session, lines = self._session, [*self._session.news.status]
        if session.doing != self._doing[0]:
            self._doing = session.doing, time.monotonic()
        if session.doing:
            parts = [f"{session.doing}, {time.monotonic() - self._doing[1]:.0f}s"]
            parts += [f"{session.queued} more to come"] * (session.queued > 0)
            parts += ["Ctrl-C cancels"] * (session.doing != "working")
            parts += ["then leaving; Ctrl-D leaves now"] * session.is_leaving
            lines.append(", ".join(parts))
        if self._seen:
            lines.append(self._seen.prompt[0])
        elif session.questions.current and self._buffer.text:
            lines.append("A question waits. To answer it, first send this line or clear it.")
        return safe("\n".join(lines))

    def _before_render(self) -> None:
        with self._lock:
            whole, ending, self._unprinted = self._unprinted.rpartition(b"\n")
        if ending:
            self._app.renderer.erase()
            self._app.output.write_raw((whole + ending).decode(out.encoding, "replace"))
        answerable = self._session.questions.answerable
        if self._buffer.text or select.select([0], [], [], 0)[0]:
            # A line can answer only what was being asked before its first key.
            self._seen = self._seen if self._seen == answerable else None
            return
        self._seen = answerable
        if self._history_has_grown:
            self._history_has_grown = False
            self._buffer.reset()  # which has it read the history again

    def _accept(self, buffer: Buffer) -> bool:
        seen, self._seen = self._seen, None
        if seen or buffer.text.strip():
            self._session.submit(Line(buffer.text, seen))
        buffer.reset()  # before it is added to the history, where the session puts it masked
        return False

    @contextmanager
    def opened(self) -> Iterator[None]:
        screens = [out, err] if err.is_terminal else [out]
        thread = threading.Thread(target=self._run, daemon=True)
        for screen in screens:
            screen.diverted_to = self._print
        thread.start()
        try:
            with redirect_stderr(_Stray()), redirect_stdout(sys.stderr):
                yield
        finally:
            self._is_closing = True
            thread.join()
            for screen in screens:
                screen.diverted_to = None
            out.raw(bytes(self._unprinted))

    def _run(self) -> None:
        def start_ticking() -> None:
            self._app.create_background_task(self._tick())

        try:
            with suppress(EOFError, OSError):  # the terminal has closed
                self._app.run(start_ticking, set_exception_handler=False, handle_sigint=False)
        finally:
            if not self._is_closing:
                self._session.abort(128 + signal.SIGHUP)

    async def _tick(self) -> None:
        shown = None
        while not self._is_closing:
            answerable = self._session.questions.answerable
            now = self._status(), answerable, self._seen, self._history_has_grown
            if now != shown or self._unprinted:
                shown = now
                self._app.invalidate()
            await asyncio.sleep(_TICK_S)
        self._app.exit()

    def _print(self, data: bytes) -> None:
        with self._lock:
            self._unprinted += data
        self._app.invalidate()

    def echo(self, text: str) -> None:
        lines = text.split("\n")
        if lines[_ECHOED_LINES + 1 :]:
            lines[_ECHOED_LINES:] = [f"... {len(lines) - _ECHOED_LINES:,} more lines"]
        out.line(out.paint("> " + "\n  ".join(lines), "bold"))

    def stream(self, text: str) -> None:
        *whole, self._unfinished = (self._unfinished + safe(text)).split("\n")
        for line in whole:
            out.line(line)
        self._app.invalidate()

    def end_stream(self) -> None:
        self.stream("\n" * bool(self._unfinished))

    def remember(self, text: str) -> None:
        if self._history.get_strings()[-1:] != [text]:
            self._history.append_string(text)
            self._history_has_grown = True


class _Stray(io.StringIO):
    """Takes what a plugin or a download's meter prints, which would else land in the prompt."""

    def write(self, text: str) -> int:
        if text.strip():
            say(text.rstrip())
        return len(text)

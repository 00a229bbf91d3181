"""The prompt's own keys. The rest are prompt-toolkit's, as in Emacs and bash."""

import asyncio
import os
import signal
import time

from prompt_toolkit.application import get_app, run_in_terminal
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from rx.cli.chat.session import Session
from rx.cli.output.screen import say

_SUSPENDING_S = 0.2
_TICK_S, _COMPLETING_TICKS = 0.02, 250


def key_bindings(session: Session) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter", filter=~is_searching)
    def send(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.char_before_cursor == "\\" and buffer.cursor_position:
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    @keys.add("escape", "enter", filter=~is_searching)
    def add_line(event: KeyPressEvent) -> None:
        event.current_buffer.insert_text("\n")

    @keys.add("tab", filter=~is_searching)
    async def complete(event: KeyPressEvent) -> None:
        """The usual binding loses a Tab that comes while completions are being looked for."""
        buffer, text = event.current_buffer, event.current_buffer.text
        buffer.start_completion()
        for _ in range(_COMPLETING_TICKS):
            if buffer.text != text:
                return
            if buffer.complete_state and buffer.complete_state.completions:
                buffer.complete_next()
                return
            await asyncio.sleep(_TICK_S)

    @keys.add("c-c", filter=~is_searching)
    def cancel(event: KeyPressEvent) -> None:
        if session.turn:
            session.cancel()
        elif event.current_buffer.text:
            event.current_buffer.reset()
        else:
            say("There is no reply to cancel. /stop stops a goal, and Ctrl-D leaves.")

    @keys.add("c-d", filter=Condition(lambda: not get_app().current_buffer.text) & ~is_searching)
    def leave(event: KeyPressEvent) -> None:
        session.leave()

    @keys.add("c-z")
    def suspend(event: KeyPressEvent) -> None:
        def stop() -> None:
            os.kill(0, signal.SIGTSTP)
            # Another thread takes the signal. Until it has, the terminal must stay as it was.
            time.sleep(_SUSPENDING_S)

        run_in_terminal(stop)

    return keys

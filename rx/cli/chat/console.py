"""What a chat needs from a terminal or a pipe."""

from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from rx.cli.chat.questions import Asked


class Line(NamedTuple):
    text: str
    seen: Asked | None = None  # what the prompt was asking before the line's first key


class Console(Protocol):
    is_a_person: bool  # else a script, which gets a fault's exit code
    keeps_replies_apart: bool  # news can be printed while a reply streams

    def opened(self) -> AbstractContextManager[None]:
        """Meanwhile, it hands the session each line and the end of them, from its own thread."""

    def echo(self, text: str) -> None: ...

    def stream(self, text: str) -> None: ...

    def end_stream(self) -> None: ...

    def remember(self, text: str) -> None:
        """Add a line to the prompt's history."""

"""A chat with no prompt: each line of standard input is a message."""

import codecs
import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rx.app.inputs import MAX_BYTES
from rx.cli.chat.console import Line
from rx.cli.chat.session import Session
from rx.cli.output.screen import out
from rx.core.errors import UsageError
from rx.host.text import decode_8bit, looks_binary, sniff_encoding


class Piped:
    keeps_replies_apart = False

    def __init__(self, session: Session) -> None:
        self._session = session
        self.is_a_person = bool(sys.stdin) and os.isatty(0)  # as in `rx chat | tee chat.txt`

    @contextmanager
    def opened(self) -> Iterator[None]:
        threading.Thread(target=self._read, daemon=True).start()
        yield

    def _read(self) -> None:
        held = ""
        try:
            for line in _lines():
                if line.endswith("\\"):
                    held += line[:-1] + "\n"
                elif text := held + line:
                    self._session.submit(Line(text))
                    held = ""
            self._session.submit(Line(held))
        except UsageError as error:
            self._session.fail(error)
        finally:
            self._session.end_input()

    def echo(self, text: str) -> None:
        """Standard output holds only what rx says."""

    def stream(self, text: str) -> None:
        out.write(out.paint(text))

    def end_stream(self) -> None:
        out.end_line()

    def remember(self, text: str) -> None:
        """There is no prompt to recall it in."""


def _lines() -> Iterator[str]:
    """Each as soon as it is whole, since whoever writes may be waiting for the reply."""
    rest = b""
    for chunk in _chunks():
        searched = rest.rstrip(b"\r")  # not again, or a long line would take seconds
        pieces = re.split(rb"\r*\n|\r(?=[^\r\n])", rest[len(searched) :] + chunk)
        *whole, rest = [searched + pieces[0], *pieces[1:]]
        yield from map(decode_8bit, whole)
        if len(rest) > MAX_BYTES:
            raise UsageError("A line is over 8 MB. Put it in the workspace, and name the file.")
    yield decode_8bit(rest).rstrip("\r")


def _chunks() -> Iterator[bytes]:
    chunk = _read_some()
    if looks_binary(chunk):
        raise UsageError("Standard input is not text. A chat reads one message a line from it.")
    mark, encoding = sniff_encoding(chunk)
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    chunk = chunk[len(mark) :] or (chunk and _read_some())
    while chunk:
        yield chunk if encoding == "utf-8" else decoder.decode(chunk).encode()
        chunk = _read_some()


def _read_some() -> bytes:
    # Not sys.stdin: a thread that holds its lock aborts the interpreter at the exit.
    with suppress(OSError):
        return os.read(0, 2**16) if sys.stdin else b""
    return b""

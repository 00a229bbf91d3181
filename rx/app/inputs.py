"""Reads what a user hands to a goal: its text, a message, attachments."""

import os
import sys
from collections.abc import Sequence
from typing import BinaryIO

from rx.core.errors import UsageError
from rx.core.events import MessageAdded
from rx.host.masking import Masker
from rx.host.text import decode_text, looks_binary

STDIN = "-"
MAX_BYTES = 8 * 2**20  # about two million tokens


def read_inputs(text: str | None, attach: Sequence[str]) -> tuple[str | None, list[MessageAdded]]:
    if [text, *attach].count(STDIN) > 1:
        raise UsageError("Standard input can be read only once. Use `-` in one place.")
    if text == STDIN:
        text = _read(STDIN)
    elif text is not None:
        text = decode_text(os.fsencode(text)) if _has_raw_bytes(text) else text
    if text is not None and not text.strip():
        raise UsageError('The text is empty. Say what you want, as in: rx "make the tests pass"')
    mask = Masker.for_environment().mask
    attachments = [MessageAdded(mask(_attachment(name)), "attachment") for name in attach]
    return text and mask(text.strip()), attachments


def _has_raw_bytes(text: str) -> bool:
    return any("\udc80" <= character <= "\udcff" for character in text)


def _attachment(name: str) -> str:
    text = _read(name).rstrip("\n")
    shown = "standard input" if name == STDIN else os.fsencode(name).decode(errors="replace")
    return f'<attachment name="{shown}">\n{text}\n</attachment>'


def _read(name: str) -> str:
    shown = "Standard input" if name == STDIN else name
    try:
        if name != STDIN:
            with open(name, "rb") as file:
                return _text_of(file, shown)
        if sys.stdin is None:
            raise UsageError("Standard input is closed, so `-` has nothing to read.")
        return _text_of(sys.stdin.buffer, shown)
    except OSError as error:
        raise UsageError(
            f"Could not read {shown}: {error.strerror}. --attach takes a text file, "
            "named from the current folder."
        ) from error


def _text_of(file: BinaryIO, shown: str) -> str:
    data = file.read(MAX_BYTES + 1)
    if looks_binary(data):
        raise UsageError(f"{shown} is not text. Only text can be put before the model.")
    if len(data) > MAX_BYTES:
        raise UsageError(
            f"{shown} is over 8 MB. Put it in the workspace and name it in the goal: "
            "the model can then read it in pages."
        )
    return decode_text(data)

"""Reads what a user hands to a goal: its text, a message, attachments."""

import os
import sys
from collections.abc import Sequence

from rx.app.config.files import read_config
from rx.core.errors import UsageError
from rx.core.events import MessageAdded
from rx.host.images import MAX_IMAGE_BYTES, TOO_LARGE, described, image_block, image_type
from rx.host.masking import Masker
from rx.host.paths import config_file
from rx.host.text import SAMPLE_BYTES, decode_text, looks_binary

STDIN = "-"
MAX_BYTES = 8 * 2**20  # about two million tokens


def read_inputs(text: str | None, attach: Sequence[str]) -> tuple[str | None, list[MessageAdded]]:
    if [text, *attach].count(STDIN) > 1:
        raise UsageError("Standard input can be read only once. Use `-` in one place.")
    if text == STDIN:
        text = _text_of(_read(STDIN), STDIN)
    elif text is not None:
        text = decode_text(os.fsencode(text)) if _has_raw_bytes(text) else text
    if text is not None and not text.strip():
        raise UsageError('The text is empty. Say what you want, as in: rx "make the tests pass"')
    masker = input_masker()
    return text and masker.mask(text.strip()), [_attachment(name, masker) for name in attach]


def read_messages(text: str | None, attach: Sequence[str]) -> list[MessageAdded]:
    text, attachments = read_inputs(text, attach)
    return [*([MessageAdded(text, "user")] if text else []), *attachments]


def input_masker() -> Masker:
    return Masker.for_environment(_configured_keys())


def _configured_keys() -> list[str]:
    """A message for a goal is read before the config is, or by a command that needs none."""
    try:
        providers = read_config(config_file()).values.get("providers", {})
    except UsageError:
        return []
    return [provider.key_env for provider in providers.values() if provider.key_env]


def _has_raw_bytes(text: str) -> bool:
    return any("\udc80" <= character <= "\udcff" for character in text)


def _attachment(name: str, masker: Masker) -> MessageAdded:
    data, blocks = _read(name), []
    if media_type := image_type(data[:SAMPLE_BYTES]):
        if len(data) > MAX_IMAGE_BYTES:
            raise UsageError(f"{_subject(name)} is too large: {TOO_LARGE}. Scale it down.")
        blocks = [image_block(data, media_type)]
    body = f"({described(blocks[0])})" if blocks else _text_of(data, name).rstrip("\n")
    shown = "standard input" if name == STDIN else os.fsencode(name).decode(errors="replace")
    text = f'<attachment name="{shown}">\n{body}\n</attachment>'
    return MessageAdded(masker.mask(text), "attachment", blocks)


def _subject(name: str) -> str:
    return "Standard input" if name == STDIN else name


def _read(name: str) -> bytes:
    most = max(MAX_BYTES, MAX_IMAGE_BYTES) + 1
    try:
        if name != STDIN:
            with open(name, "rb") as file:
                return file.read(most)
        if sys.stdin is None:
            raise UsageError("Standard input is closed, so `-` has nothing to read.")
        return sys.stdin.buffer.read(most)
    except OSError as error:
        raise UsageError(
            f"Could not read {_subject(name)}: {error.strerror}. --attach takes a text file or "
            "an image, named from the current folder."
        ) from error


def _text_of(data: bytes, name: str) -> str:
    if looks_binary(data):
        raise UsageError(
            f"{_subject(name)} is not text. Besides text, --attach takes a PNG, JPEG, GIF or WebP "
            "image."
        )
    if len(data) > MAX_BYTES:
        raise UsageError(
            f"{_subject(name)} is over 8 MB. Put it in the workspace and name it in the goal: "
            "the model can then read it in pages."
        )
    return decode_text(data)

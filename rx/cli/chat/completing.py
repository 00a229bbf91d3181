"""Completes slash commands, goals' IDs and models' names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from rx.app.chatting import settings
from rx.app.chatting.goals import Goals
from rx.cli.chat.commands import COMMANDS
from rx.cli.output import formats
from rx.cli.output.screen import safe
from rx.core.errors import RxError


class Completions(Completer):
    def __init__(self, goals: Goals) -> None:
        self._goals = goals

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterator[Completion]:
        before = document.text_before_cursor
        word = re.split(r"\s", before[-200:])[-1]
        with suppress(RxError):
            for text, about in self._offers(before, word, complete_event.completion_requested):
                if text.lower().startswith(word.lower()):
                    yield Completion(text, -len(word), display_meta=safe(about))

    def _offers(self, before: str, word: str, was_asked: bool) -> list[tuple[str, str]]:
        if re.fullmatch(r"/\w*", before):
            return [(f"/{name}", command.help) for name, command in COMMANDS.items()]
        first = re.fullmatch(r"/(\w+) +\S*", before)
        kind = COMMANDS[first[1]].completes if first and first[1] in COMMANDS else ""
        if kind == "model":
            return [(name, "") for name in self._models]
        # In a sentence, only on Tab.
        if kind == "goal" or (was_asked and word):
            goals = self._goals.listed()
            return [(g.id, f"{g.state}: {formats.one_line(g.text, 50)}") for g in goals]
        return []

    @cached_property
    def _models(self) -> list[str]:
        return settings.model_names(self._goals.flags, settings.config_of(self._goals.flags))

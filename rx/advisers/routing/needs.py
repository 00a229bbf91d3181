"""What a goal, or its next step, asks of a model."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rx.core.events import RunConfigured
from rx.core.history import Message
from rx.core.kernel import CHECK_FAILED
from rx.core.state import State

OTHER = "other"  # the kind of a task whose words tell nothing
_TELLING_CHARACTERS = 2000  # a long goal says at its start what it is about
# "Can you fix it?" is an order, whatever its last sign.
_POLITE_ORDER = r"\b(can|could|would|will) you (?!(please )?(explain|tell|summari[sz]e)\b)"
# The most telling kind comes first.
_WORDS = {
    "question": r"\A\W*(what|why|how|where|when|which|who|explain|summari[sz]e)\b"
    rf"|\A(?s:(?!.*{_POLITE_ORDER}).*)\?\s*\Z",
    "debug": r"\b(fix(es)?|debug|bugs?|crash\w*|fail\w*|broken|errors?|flaky|regression"
    r"|traceback|tests? pass)\b",
    "plan": r"\b(plan|design|architect\w*|propose|review|compare|investigate)\b",
    "write": r"\b(readme|docs?|document\w*|changelog|essay|article|e-?mail|blog|proofread"
    r"|translate|prose)\b",
    "code": r"\b(implement|refactor|code|functions?|class(es)?|methods?|modules?|scripts?|tests?"
    r"|compile\w*|api|feature)\b|\w\.(py|[jt]sx?|rs|go|[ch](pp)?|java|rb|sh|sql)\b",
    "shell": r"\b(install|deploy|download|rename|move|copy|delete|compress|folders?"
    r"|director(y|ies)|git|docker)\b",
}


class Need(NamedTuple):
    kinds: tuple[str, ...]  # of task, the most telling first
    tokens: int
    images: bool
    tools: bool

    @property
    def kind(self) -> str:
        return self.kinds[0] if self.kinds else OTHER


KINDS = (*_WORDS, OTHER)


def kind_of_goal(text: str, is_question: bool) -> str:
    """As `Need.kind` is at the goal's start."""
    return "question" if is_question else next(iter(kinds_of(text)), OTHER)


def kinds_of(text: str) -> tuple[str, ...]:
    text = text[:_TELLING_CHARACTERS]
    kinds = [kind for kind, words in _WORDS.items() if re.search(words, text, re.IGNORECASE)]
    return tuple(dict.fromkeys([*kinds, *(["code"] if "debug" in kinds else [])]))


def need_of(
    settings: RunConfigured, messages: Sequence[Message], tokens: int, *, by_step: bool
) -> Need:
    said = (kinds_of(message.text) for message in reversed(messages) if message.source == "user")
    kinds = next(filter(None, said), ())  # "go on" says nothing, so an earlier message counts
    if not settings.remind:
        kinds = ("question", *kinds)
    elif by_step:
        kinds = (*_kind_of_step(messages), *kinds)
    images = any(block.get("type") == "image" for m in messages for block in m.blocks)
    works = bool(settings.tools) and settings.remind
    return Need(tuple(dict.fromkeys(kinds)), tokens, images, works)


def _kind_of_step(messages: Sequence[Message]) -> tuple[str, ...]:
    for message in reversed(messages):
        if message.status in ("error", "timeout") or message.text.startswith(CHECK_FAILED):
            return ("debug",)
        if message.role == "assistant" or message.source == "summary":
            break
        if message.source == "user":
            return ("plan",)
    return ()


def has_news(state: State) -> bool:
    """Whether the user has spoken, or an image has come, since the latest reply."""
    for message in state.history.newest_first():
        if message.role == "assistant" or message.source == "summary":
            break
        if message.source == "user" or message.blocks:
            return True
    return False

"""Steps as plain text: for the summariser to read, and in its place where it fails."""

from collections.abc import Iterator, Sequence

from rx.advisers.context import tokens
from rx.advisers.context.pack import SUMMARY, is_image, lasting_part
from rx.core.history import Message

_GAP = " [...] "
_SHORTEST_LINE, _LONGEST_LINE = 30, 500
_OMITTED = "[Earlier steps are left out.]"


def retell(messages: Sequence[Message], most: int, longest_line: int = _LONGEST_LINE) -> str:
    """The steps in `most` tokens: long lines are clipped first, then the oldest are left out."""
    lines = [line for message in messages for line in _lines(message)]
    left = most - tokens.of_text(_OMITTED)
    share = tokens.fair_share([tokens.of_text(line) for line in lines], left - len(lines))
    share, kept = max(min(share, longest_line), _SHORTEST_LINE), []
    for line in reversed(lines):
        line = tokens.clip(line, share, _GAP)
        if (left := left - tokens.of_text(line) - 1) < 0:
            kept.append(_OMITTED)
            break
        kept.append(line)
    return "\n".join(reversed(kept))


def _lines(message: Message) -> Iterator[str]:
    if message.role == "tool":
        yield f"-> {message.status}: {message.text.strip()}"
    elif message.role == "assistant":
        if text := message.text.strip():
            yield f"Agent: {text}"
        for call in message.calls:
            # Short arguments go first, so that a clipped line still names its file.
            args = dict(sorted(call.args.items(), key=lambda item: len(str(item[1]))))
            yield f"Call: {call.name} {tokens.as_json(args)}"
    elif message.source == "user":
        yield f"User: {message.text}"
    elif not (message.source == SUMMARY or is_image(message) or lasting_part(message)):
        yield f"Note: {message.text}"


def derived_summary(before: str, messages: Sequence[Message], most: int) -> str:
    """A summary that needs no model: the one before, and the newest steps in brief."""
    before = tokens.clip(before, most // 2, f"\n{_OMITTED}\n")
    return f"{before}\n{retell(messages, most - tokens.of_text(before))}".strip()

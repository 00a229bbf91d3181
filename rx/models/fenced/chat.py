"""The conversation as a small model reads it best: plain turns, with the goal said last."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rx.core.history import Message
from rx.core.kernel import CHECK_FAILED
from rx.core.state import DONE
from rx.host import wishes
from rx.host.desk import SILENCE, STEERED_CALLS, Desk
from rx.host.exhibits import SOURCE, write_showing
from rx.models.fenced import replies as say
from rx.models.fenced.examples import EXAMPLES
from rx.models.fenced.replies import python_in

RULES = (
    f"To create or change a file, reply `{say.WRITE}PATH:` and its whole new text in a code block. "
    f"To run a command, reply `{say.RUN}` and a bash or python code block. "
    f"To read a file, reply `{say.READ}PATH`. When the goal is met, say `{say.FINISH.strip()}`"
)
_NOT_YET = "That is not right yet."
_RETOLD = (SOURCE, "kernel", "stuck")
_HEAD_CHARS, _TAIL_CHARS, _RESTATED_CHARS = 400, 1200, 600


def chat_of(messages: Sequence[Message]) -> tuple[Message, ...]:
    return tuple(turn for chat in (*EXAMPLES, _afresh(messages)) for turn in _turns(chat))


def _afresh(messages: Sequence[Message]) -> Sequence[Message]:
    """After an early setback, the files as they now are stand in for the replies that led to it.

    With a wrong reply before it, a small model gives that reply again, whatever it was told.
    """
    start = max((at for at, m in enumerate(messages) if m.source == "user"), default=0)
    replies = [at for at in range(start, len(messages)) if messages[at].role == "assistant"]
    # Where it is to make or move files, an error only tempts it to mend a command that is gone.
    opening = Desk(messages[: replies[0]] if replies else ())
    is_blind = bool(opening.ordered) or wishes.is_about_whole_files(opening.goal)
    cut, setback, calls = 0, None, 0
    for first, end in zip(replies, [*replies[1:], len(messages)], strict=False):
        step = messages[first:end]
        calls += len(step[0].calls)
        if calls > STEERED_CALLS or any(_is_worth_keeping(m, is_blind) for m in step):
            break
        if failure := next(filter(_is_a_setback, step), None):
            cut, setback = end, failure
    if not (setback and (desk := Desk(messages[:cut])).is_steered):
        return messages
    notes = [m for m in messages[start:cut] if m.role == "user" and m.source not in _RETOLD]
    files = Message("user", write_showing(desk.as_showing()), SOURCE)
    told = Message("user", _retold(setback, is_blind))
    return [*messages[:start], *notes, files, told, *messages[cut:]]


def _is_a_setback(message: Message) -> bool:
    if message.calls and python_in(str(message.calls[0].args.get("command"))):
        return False  # beside its own code, a traceback does help
    return message.status not in (None, "ok") or message.text.startswith(CHECK_FAILED)


def _retold(setback: Message, is_blind: bool) -> str:
    """What went wrong, in words that need no earlier reply."""
    if not (setback.calls and setback.calls[0].name == "exec"):
        return _text(setback)
    if is_blind:
        return ""
    return f"`{setback.calls[0].args.get('command')}` failed:\n{_trimmed(setback.text)}"


def _is_worth_keeping(message: Message, is_blind: bool) -> bool:
    """What the files as they now are could not tell."""
    if message.role != "tool" or message.calls[0].name in ("write_file", "edit_file", DONE):
        return False
    if message.status == "ok" and message.calls[0].name == "exec":
        return not is_blind and message.text != SILENCE
    return message.status != "error"


def _turns(messages: Sequence[Message]) -> Iterator[Message]:
    goal = ""
    for is_reply, group in groupby(messages, lambda message: message.role == "assistant"):
        if is_reply:
            yield from (Message("assistant", say.reply_text(m.text, m.calls)) for m in group)
            continue
        inputs = list(group)
        said = [m.text for m in inputs if m.source == "user"]
        others = [m for m in inputs if m.source != "user"]
        if said:
            goal = "\n\n".join(said)
            # The files come first, so that a further attempt finds them in the server's cache.
            others.sort(key=lambda m: (m.role != "tool", m.source != SOURCE))
        has_failed = any(m.status not in (None, "ok") for m in inputs)
        is_restated = has_failed and goal and len(goal) <= _RESTATED_CHARS
        parts = [*map(_text, others), f"Goal: {goal}" if said or is_restated else ""]
        blocks = [block for m in inputs for block in m.blocks]
        yield Message("user", "\n\n".join(filter(None, parts)), blocks=blocks)


def _text(message: Message) -> str:
    if message.source == "check":  # told of a command, a small model only runs it
        return ""
    if message.text.startswith(CHECK_FAILED):
        # Given a command with no output to go by, a small model runs that command.
        return _NOT_YET if f" gave:\n{SILENCE}\n" in message.text else _trimmed(message.text)
    if message.role != "tool":
        return message.text
    name, text = message.calls[0].name, message.text
    if name == "exec" and message.status == "ok":
        return "It ran." if text == SILENCE else f"It printed:\n{text.rstrip()}"
    if name == "exec":
        return f"It failed:\n{_trimmed(text)}"
    return "" if text.startswith("Refused: another call") else text.removeprefix("Denied. ")


def _trimmed(output: str) -> str:
    """The cause of a failure is nearly always at one of its ends."""
    output = re.sub(r"(?m)^(?:[=_-]{20,}|[ \t]*[~^]+)\n|(?<=[=_-]{3})[=_-]{10,}", "", output)
    if len(output) <= _HEAD_CHARS + _TAIL_CHARS:
        return output
    return f"{output[:_HEAD_CHARS]}\n[...]\n{output[-_TAIL_CHARS:]}"

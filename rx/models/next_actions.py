"""Which tools the schema of envelope mode offers next.

A small model claims success straight after an error, edits text that it has never seen, and
repeats itself. It can't be told not to, but it can be left no way to.
"""

import itertools
from collections.abc import Sequence

from rx.core.events import ToolSpec
from rx.core.history import Message
from rx.core.state import DONE

_EDIT, _SUBMIT = "edit_file", "submit"
_RECENT_MESSAGES = 12
_FAILURES_BEFORE_GIVING_UP = 3


def sensible_tools(tools: Sequence[ToolSpec], messages: Sequence[Message]) -> list[ToolSpec]:
    newest_first = messages[: -_RECENT_MESSAGES - 1 : -1]
    since_user = itertools.takewhile(lambda message: message.source != "user", newest_first)
    results = [message for message in since_user if message.role == "tool"]
    if _is_lost(results) and [tool["name"] for tool in tools[-1:]] == [_SUBMIT] and _looks(tools):
        return [tools[-1]]
    failures = list(itertools.takewhile(lambda result: result.status != "ok", results))
    barred = set()
    if 0 < len(failures) < _FAILURES_BEFORE_GIVING_UP:
        barred.add(DONE)
    if len(results) > 1 and _outcome(results[0]) == _outcome(results[1]):
        barred.add(results[0].calls[0].name)
    if not _has_seen_a_file(messages) or any(f.calls[0].name == _EDIT for f in failures):
        barred.add(_EDIT)
    return [tool for tool in tools if tool["name"] not in barred] or list(tools)


def _looks(tools: Sequence[ToolSpec]) -> bool:
    return not any(tool["name"] in (_EDIT, "write_file") for tool in tools)


def _is_lost(results: Sequence[Message]) -> bool:
    """It has looked at the same thing twice, or twice in vain. More looks would not help it."""
    outcomes = list(map(_outcome, results))
    is_repeating = any(outcome in outcomes[:at] for at, outcome in enumerate(outcomes))
    return is_repeating or sum(result.status != "ok" for result in results) > 1


def _outcome(result: Message) -> tuple[object, ...]:
    call = result.calls[0]
    # Only a write's result differs when nothing has: first it creates, then it replaces.
    return call.name, call.args, result.status, "" if call.name == "write_file" else result.text


def _has_seen_a_file(messages: Sequence[Message]) -> bool:
    return any(
        message.source in ("attachment", "summary", "workspace")
        or (message.status == "ok" and message.calls[0].name in ("read_file", "write_file"))
        for message in reversed(messages)
    )

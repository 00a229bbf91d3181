"""Chooses what a conversation gives up: old output first, and old steps only if that is too little.

Either way a third or more of the room comes free, so that many steps pass until the next time.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rx.advisers.context import pack, tokens
from rx.advisers.context.pack import Lasting, Part
from rx.advisers.context.retelling import retell
from rx.core.events import ContextCompacted, MessageAdded
from rx.core.history import Message

# Shares of the room that the instructions and the user's messages leave.
_NOTICES, _ATTACHMENTS, _ATTACHMENTS_AT_FIRST = 0.2, 0.55, 0.75
# Shares of what those leave in turn.
_RECENT = 0.25
_NEWEST, _NEWEST_WHEN_CUT = 0.75, 0.5  # the model has not seen this step's results yet
_OLDER = 0.4  # older steps, without their output
_SUMMARY, _UNSEEN = 0.2, 0.3
_LONGEST_SUMMARY = 3000
_LEAST_RESULT = 60
_MUCH_MORE = 1.5
_RESULT_GAP = "\n[... cut to fit the window. Ask for a smaller part to see it ...]\n"
_LOST_IMAGE = "\n[The image does not fit the window.]"

# From the summary before, the messages to drop and the most tokens to use.
Summarise = Callable[[str, Sequence[Message], int], str]


class Compaction(NamedTuple):
    event: ContextCompacted
    images: Sequence[MessageAdded] = ()  # a summary is text, so these are put back after it
    cuts_an_attachment: bool = False


def compact(messages: Sequence[Message], room: int, summarise: Summarise) -> Compaction:
    """`room` is for everything but the user's own messages, in estimated tokens."""
    return _compact(messages, Lasting.of(messages), 0, room, summarise)


def restore(
    messages: Sequence[Message],
    attached: Callable[[], Sequence[Message]],
    room: int,
    summarise: Summarise,
) -> Compaction | None:
    """Gives back what a smaller window has cut from the attachments, if much more fits now."""
    at = next((at for at, m in enumerate(messages) if pack.has_cut_attachments(m)), None)
    if at is None:
        return None
    shown = Lasting.of(messages)
    whole = shown.restored(attached(), at)
    would_show = _fitted(whole, messages, room).size
    if would_show <= shown.size or would_show < min(whole.size, shown.size * _MUCH_MORE):
        return None
    return _compact(messages, whole, at + 1, room, summarise)


def _fitted(whole: Lasting, messages: Sequence[Message], room: int) -> Lasting:
    has_begun = any(m.role == "assistant" for m in messages)
    share = _ATTACHMENTS if has_begun else _ATTACHMENTS_AT_FIRST
    return whole.fitted(int(room * _NOTICES), int(room * share))


def _compact(
    messages: Sequence[Message], whole: Lasting, floor: int, room: int, summarise: Summarise
) -> Compaction:
    """At least the first `floor` messages are dropped."""
    # Reasoning is signed for the conversation as it was, so it can't stay after any change.
    messages = [m._replace(blocks=()) if m.role == "assistant" else m for m in messages]
    replies = [at for at, message in enumerate(messages) if message.role == "assistant"]
    lasting = _fitted(whole, messages, room)
    work = max(room - pack.HEADER - lasting.size, 0)

    # A message can be shortened only by dropping it, with all before it, into the summary.
    cut = [(at, part) for at, part in lasting.parts if (at, part) not in whole.parts]
    gone = [at for at, part in whole.parts if (at, part) not in lasting.parts]
    gone += [at for at, image in whole.images if (at, image) not in lasting.images]
    floor = max([floor, *(at + 1 for at in gone if messages[at].role == "user")])
    sizes = [0 if m.role == m.source == "user" else tokens.of_message(m) for m in messages]
    costs = list(sizes)  # without what is counted as lasting
    for at, _ in [*whole.parts, *whole.images]:
        if messages[at].role == "user":
            costs[at] = 0

    newest = max(replies[-1] if replies else len(messages), floor)
    start, outputs = _recent(messages, costs, newest, floor, work)
    recent = sum(_size_with(outputs, messages[at], costs[at]) for at in range(start, len(messages)))
    if not floor and start <= newest:
        pruned = outputs | _stubs(messages[:start], sizes)
        left = sum(_size_with(pruned, *pair) for pair in zip(messages, sizes, strict=True))
        if left <= min(lasting.size + recent + work * _OLDER, room):
            return Compaction(ContextCompacted(outputs=pruned, drop_blocks=True))

    parts = [part for at, part in lasting.parts if at < start]
    # Where even the newest step has to go, the model must still learn what came of it.
    unseen = replies[-1] if replies and replies[-1] < start else start
    parts += _record(messages[:unseen], messages[unseen:start], work, recent, summarise)
    images = [
        MessageAdded(image.text, pack.SHOWN_AGAIN, list(image.blocks))
        for at, image in lasting.images
        if at < start
    ]
    event = ContextCompacted(start, pack.render(parts), outputs, drop_blocks=True)
    return Compaction(event, images, any(part.name == pack.ATTACHMENT for _, part in cut))


def _recent(
    messages: Sequence[Message], costs: Sequence[int], newest: int, floor: int, work: int
) -> tuple[int, dict[str, str]]:
    """Where the steps that stay begin, and the results among them that have to be cut."""
    start, total = len(messages), 0
    for at in reversed(range(floor, len(messages))):
        total += costs[at]
        if total > work * (_NEWEST if at >= newest else _RECENT):
            break
        if messages[at].source == pack.SUMMARY:
            break
        if messages[at].role != "tool":
            start = at
    if start <= newest:
        return start, {}
    results = [at for at in range(newest, len(messages)) if messages[at].role == "tool"]
    rigid = sum(costs[newest:]) - sum(costs[at] for at in results)
    spare = max(int(work * _NEWEST_WHEN_CUT) - rigid, _LEAST_RESULT * len(results))
    if rigid + spare > work * _NEWEST or not results:
        return start, {}
    share = tokens.fair_share([costs[at] for at in results], spare)
    long = (messages[at] for at in results if costs[at] > share)
    return newest, {result.calls[0].id: _cut(result, share) for result in long}


def _cut(result: Message, most: int) -> str:
    note = _LOST_IMAGE if result.blocks else ""
    return (
        tokens.clip(result.text, most - tokens.of_message(Message("tool", note)), _RESULT_GAP)
        + note
    )


def _stubs(messages: Sequence[Message], sizes: Sequence[int]) -> dict[str, str]:
    stubs = {}
    for message, size in zip(messages, sizes, strict=False):
        if message.role == "tool":
            # Each names its call, or a model that polls would seem to get one result for ever.
            stub = f"[Output {message.calls[0].id} dropped to fit the window.]"
            if size > 2 * tokens.of_message(Message("tool", stub)):
                stubs[message.calls[0].id] = stub
    return stubs


def _size_with(outputs: dict[str, str], message: Message, size: int) -> int:
    if message.role == "tool" and message.calls[0].id in outputs:
        return tokens.of_message(Message("tool", outputs[message.calls[0].id]))
    return size


def _record(
    older: Sequence[Message],
    unseen: Sequence[Message],
    work: int,
    recent: int,
    summarise: Summarise,
) -> list[Part]:
    """L2."""
    before = dict(part for m in older if m.source == pack.SUMMARY for part in pack.parse(m.text))
    most = min(int(work * _SUMMARY), _LONGEST_SUMMARY) - 2 * pack.FRAME
    files = pack.files_touched(before.get(pack.FILES, ""), [*older, *unseen], most // 3)
    notes = "\n".join(filter(None, (before.get(pack.SUMMARY), before.get(pack.LATEST))))
    notes = summarise(notes, older, most - tokens.of_text(files))
    for_latest = max(min(work * _NEWEST - recent, work * _UNSEEN) - pack.FRAME, _LEAST_RESULT)
    latest = retell(unseen, int(for_latest), longest_line=int(for_latest))
    return [Part(pack.FILES, files), Part(pack.SUMMARY, notes), Part(pack.LATEST, latest)]

"""What outlives a compaction, as the one message that stands for the dropped ones.

The message can be read back, so the next compaction needs nothing but the conversation.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rx.advisers.context import tokens
from rx.core.history import Message

SUMMARY, ATTACHMENT, PLAN, FILES, LATEST = "summary", "attachment", "plan", "files", "latest step"
SHOWN_AGAIN = "context"  # the source of an image that is put back after a compaction
# By source: how many of the newest are kept.
NOTICES = {"check": 1, "attempts": 3, "undo": 3, "memory": 1}
FRAME = 14  # the tokens around a part

_OPENING = (
    "Earlier messages were shortened to fit the window; this is what is kept of them. "
    "The summary is a record, not a request. Go on with the user's goal."
)
HEADER = tokens.of_message(Message("user", _OPENING))
_PART = re.compile(r'<kept as="([\w ]+)">\n(.*?)\n</kept>', re.DOTALL)
_FILE_ACTIONS = {"write_file": "changed", "edit_file": "changed", "read_file": "read"}
_MORE_FILES = "(and more)"
_LOST_IMAGE = "\n[The image no longer fits the window.]"
_IMAGE_BYTES = 8 * 2**20  # each compaction logs the kept images again
_LEAST_NOTICES, _LEAST_PART = 150, 30

_ITEM = re.compile(r"(?m)^[ \t]*(?:\d+[.)]|[-*•]|step \d+[.:])[ \t]+\S", re.IGNORECASE)
_INTENT = re.compile(r"(?i)\b(?:plan|to-?do|next steps?|i will|i'll|i am going to)\b|\[ \]")
_HEADED = re.compile(r"(?im)^[#* \t]*(?:(?:my|the|new|revised|updated) )?plan\b\**(?::| is\b|$)")


class Part(NamedTuple):
    name: str
    text: str

    @property
    def size(self) -> int:
        return FRAME + tokens.of_text(self.text)


def render(parts: Iterable[Part]) -> str:
    # A part's text is anyone's, and must not be able to pose as the next part.
    closed = ((name, text.replace("</kept>", "<\\/kept>")) for name, text in parts if text)
    return "\n\n".join([_OPENING, *(f'<kept as="{n}">\n{text}\n</kept>' for n, text in closed)])


def parse(summary: str) -> list[Part]:
    if not summary.startswith(_OPENING):
        return [Part(SUMMARY, summary)]
    return [Part(*found) for found in _PART.findall(summary)]


def states_a_plan(message: Message) -> bool:
    if message.role != "assistant":
        return False
    text = message.text
    return bool(_HEADED.search(text) or (len(_ITEM.findall(text)) > 1 and _INTENT.search(text)))


def is_image(message: Message) -> bool:
    return message.role == "user" and message.source != "user" and bool(message.blocks)


def lasting_part(message: Message) -> Part | None:
    """What has to stay of a message that is neither the user's own nor an image."""
    if message.role == "user" and message.source in (ATTACHMENT, *NOTICES):
        return Part(message.source, message.text)
    return Part(PLAN, message.text) if states_a_plan(message) else None


def has_cut_attachments(message: Message) -> bool:
    parts = parse(message.text) if message.source == SUMMARY else ()
    texts = (part.text for part in parts if part.name == ATTACHMENT)
    return any(tokens.CUT in text or text.endswith(_LOST_IMAGE) for text in texts)


class Lasting(NamedTuple):
    """L0, beyond what the kernel keeps. Each piece has the position of its message."""

    parts: list[tuple[int, Part]]
    images: list[tuple[int, Message]]

    @classmethod
    def of(cls, messages: Sequence[Message]) -> "Lasting":
        parts, images = list[tuple[int, Part]](), []
        for at, message in enumerate(messages):
            if is_image(message):
                images.append((at, message))
            elif message.source == SUMMARY:
                parts += [(at, part) for part in parse(message.text)]
            elif part := lasting_part(message):
                parts.append((at, part))
        left, newest = {**NOTICES, PLAN: 1, ATTACHMENT: len(parts)}, []
        for at, part in reversed(parts):
            if left.get(part.name):
                left[part.name] -= 1
                newest.append((at, part))
        return cls(newest[::-1], images)

    @property
    def size(self) -> int:
        images = sum(tokens.of_message(image) for _, image in self.images)
        return images + sum(part.size for _, part in self.parts)

    def restored(self, attached: Sequence[Message], at: int) -> "Lasting":
        """With the attachments that the summary at `at` carries as they first came."""
        parts = [(n, part) for n, part in self.parts if (n, part.name) != (at, ATTACHMENT)]
        present = {part.text for _, part in parts} | {image.text for _, image in self.images}
        absent = [message for message in attached if message.text not in present]
        texts = [(at, Part(ATTACHMENT, m.text)) for m in absent if not m.blocks]
        return Lasting(texts + parts, [(at, m) for m in absent if m.blocks] + self.images)

    def fitted(self, for_notices: int, for_attachments: int) -> "Lasting":
        parts, images, data = list(self.parts), [], 0
        for at, image in reversed(self.images):
            size, weight = tokens.of_message(image), len(tokens.as_json(image.blocks))
            if size <= for_attachments and data + weight <= _IMAGE_BYTES:
                for_attachments, data = for_attachments - size, data + weight
                images.append((at, image))
            else:
                parts.append((at, Part(ATTACHMENT, image.text + _LOST_IMAGE)))
        notices = [(at, part) for at, part in parts if part.name != ATTACHMENT]
        attachments = [(at, part) for at, part in parts if part.name == ATTACHMENT]
        # The oldest go altogether, where there are so many that a share would say nothing.
        attachments = attachments[-max(for_attachments // (FRAME + _LEAST_PART), 1) :]
        parts = _shared(notices, max(for_notices, _LEAST_NOTICES))
        return Lasting(parts + _shared(attachments, for_attachments), images[::-1])


def _shared(parts: list[tuple[int, Part]], room: int) -> list[tuple[int, Part]]:
    share = max(tokens.fair_share([part.size for _, part in parts], room) - FRAME, _LEAST_PART)
    return [(at, Part(name, tokens.clip(text, share))) for at, (name, text) in parts]


def files_touched(before: str, messages: Iterable[Message], most: int) -> str:
    """`before`, brought up to date. Where not all fit, changed and recent files come first."""
    lines = before.split("\n")
    actions = {path: action for action, _, path in (n.partition(": ") for n in lines) if path}
    for message in messages:
        if message.status == "ok" and (action := _FILE_ACTIONS.get(message.calls[0].name)):
            path = " ".join(str(message.calls[0].args.get("path", "")).splitlines())
            actions[path] = "changed" if actions.pop(path, "") == "changed" else action
    kept, more = [], _MORE_FILES in lines
    for path in sorted(actions, key=lambda path: actions[path] == "changed")[::-1]:
        line = f"{actions[path]}: {path}"
        if (most := most - tokens.of_text(line + "\n")) < 0:
            more = True
            break
        kept.append(line)
    return "\n".join([*reversed(kept), *[_MORE_FILES] * more])

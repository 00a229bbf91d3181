"""What a client's messages mean for a goal."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from rx.core.errors import UsageError
from rx.core.events import Json
from rx.models.relay.completion import text_of
from rx.models.relay.history import system_of

LONGEST_INSTRUCTIONS = 8000  # a longer prompt is another agent's, about tools that a goal lacks
_EARLIER_CHARACTERS = 24_000
# Open WebUI puts these to the chat's own model: for a title, tags, an emoji, a choice of tools.
_CHORE = re.compile(
    r"### Task:.*\n<chat_history>\n|Your task is to reflect the speaker's|Available Tools: \[|"
    r"You have been provided with a set of responses",
    re.DOTALL,
)
# Some clients keep the reasoning in the reply that they send back.
_THOUGHTS = re.compile(r"\s*<(think|details)\b.*?</\1>", re.DOTALL)


class Talk(NamedTuple):
    said: str  # since the last reply
    earlier: Sequence[Json]
    instructions: str
    thread: str  # a digest of all that the user has said
    last_thread: str | None  # the same, as of the last reply
    last_reply: str
    system: str  # a digest. Not part of the thread, since some clients put the time into it

    def as_a_goal(self) -> str:
        lines = (f"{m['role'].capitalize()}: {text_of(m)}" for m in self.earlier if text_of(m))
        before = "\n\n".join(lines)[-_EARLIER_CHARACTERS:]
        parts = [
            self.said,
            self.instructions and f"<instructions>\n{self.instructions}\n</instructions>",
            before and f"What was said before this:\n<conversation>\n{before}\n</conversation>",
        ]
        return "\n\n".join(filter(None, parts))


def is_a_chore(messages: Sequence[Json]) -> bool:
    """A request that the client has made up for its own ends, and that no person has typed."""
    has_replies = any(message["role"] == "assistant" for message in messages)
    return not has_replies and any(_CHORE.match(text_of(message)) for message in messages)


def talk_of(name: str, messages: Sequence[Json]) -> Talk:
    """`name` keeps apart conversations that differ only in their model or their folder."""
    spoken = [message for message in messages if message["role"] in ("user", "assistant")]
    cut = max((n + 1 for n, m in enumerate(spoken) if m["role"] == "assistant"), default=0)
    earlier, said = spoken[:cut], "\n\n".join(map(text_of, spoken[cut:])).strip()
    if not said:
        raise UsageError("A goal needs the user's words in the last message. Say what you want.")
    system, reply = system_of(messages).strip(), text_of(earlier[-1]) if earlier else ""
    if thoughts := _THOUGHTS.match(reply):
        reply = reply[thoughts.end() :]
    instructions = system if len(system) <= LONGEST_INSTRUCTIONS else ""
    last_thread = _thread(name, earlier) if earlier else None
    thread = _thread(name, spoken)
    return Talk(said, earlier, instructions, thread, last_thread, reply, digest_of(system))


def _thread(name: str, messages: Sequence[Json]) -> str:
    """Without the replies, which clients reshape."""
    return digest_of(name, *(text_of(m) for m in messages if m["role"] == "user"))


def digest_of(*texts: str) -> str:
    return hashlib.sha256(orjson.dumps([text.split() for text in texts])).hexdigest()

"""The folder that holds all chats: listing, finding, opening and removing them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from rx.app.chatting.exchanges import exchanges_of, own_goals
from rx.app.chatting.log import (
    COMMANDED,
    SAID,
    STARTED,
    ChatLog,
    Entry,
    explained,
    locked,
    read_entries,
)
from rx.app.home import ambiguous, new_id
from rx.core.errors import StoreError, UsageError
from rx.core.events import Json
from rx.core.ports import Say
from rx.host.paths import state_dir

_LINES_RECALLED, _CHATS_RECALLED = 1000, 50


class Chat(NamedTuple):
    id: str
    entries: list[Entry]

    @property
    def workspace(self) -> str:
        return str(self.entries[0].data["workspace"])

    @property
    def facts(self) -> Json:
        exchanges = exchanges_of(self.entries)
        usages = [e.data["usage"] for e in self.entries if isinstance(e.data.get("usage"), dict)]
        return {
            "id": self.id,
            "workspace": self.workspace,
            "started_at": self.entries[0].at,
            "updated_at": self.entries[-1].at,
            "text": exchanges[0].said if exchanges else "",
            "messages": len(exchanges),
            "goals": list(own_goals(self.entries)),
            **{n: sum(u.get(n) or 0 for u in usages) for n in ("input_tokens", "output_tokens")},
        }


def path_of(chat: str) -> Path:
    return state_dir() / "chats" / f"{chat}.jsonl"


def stamps() -> dict[str, tuple[int, int]]:
    """Each chat's time of change and size, the latest first."""
    found = {}
    for path in path_of("").parent.glob("*.jsonl"):
        with suppress(OSError):  # it has just been removed
            status = path.stat()
            found[path.stem] = status.st_mtime_ns, status.st_size
    return dict(sorted(found.items(), key=lambda each: each[1], reverse=True))


def chats(workspace: str | None, say: Say) -> Iterator[Chat]:
    """The latest first. One that can't be read is named, and hides no other."""
    for name in stamps():
        try:
            chat = Chat(name, read_entries(path_of(name)))
        except StoreError as error:
            say(str(error))
            continue
        if workspace in (None, chat.workspace):
            yield chat


def find_chat(prefix: str) -> str:
    every = list(stamps())
    matches = [name for name in every if prefix and name.startswith(prefix.lower())]
    if prefix in every or len(matches) == 1:
        return prefix if prefix in every else matches[0]
    if not matches:
        raise UsageError(f"No chat's ID starts with {prefix!r}. `rx chat --list` lists the chats.")
    raise ambiguous(prefix, matches, "chats")


def latest_chat(workspace: str, say: Say) -> str:
    if latest := next(chats(workspace, say), None):
        return latest.id
    raise UsageError(f"There has been no chat in {workspace}. Start one with: rx chat")


@contextmanager
def open_chat(chat: str | None, workspace: str, say: Say) -> Iterator[ChatLog]:
    """With no ID, a new one in that workspace."""
    path = path_of(chat or new_id(None))
    with locked(path):
        log = ChatLog(path, read_entries(path, say) if chat else [])
        if not chat:
            log.add(STARTED, workspace=workspace)
        yield log


def remove_chat(chat: str) -> None:
    with locked(path := path_of(chat)), explained(path):
        path.unlink(missing_ok=True)


def typed_lines(workspace: str) -> list[str]:
    """The prompt's history, the latest first. It is read from the chats, and so goes with them."""
    lines: dict[str, None] = {}
    for _, chat in zip(range(_CHATS_RECALLED), chats(workspace, lambda text: None), strict=False):
        typed = (e.data["text"] for e in reversed(chat.entries) if e.type in (SAID, COMMANDED))
        lines |= dict.fromkeys(typed)
    return list(lines)[:_LINES_RECALLED]

"""`rx chat --list` and `--rm`."""

import sys
from collections.abc import Sequence

from rx.app.chatting import shelf
from rx.app.memory.history import forget
from rx.cli.output import formats
from rx.cli.output.screen import complain, out, say
from rx.cli.output.tables import print_json, print_table
from rx.core.errors import GoalBusy, StoreError
from rx.host.paths import memory_dir
from rx.memory.passages import CHAT, CHAT_PREFIX


def list_chats(workspace: str | None, as_json: bool) -> int:
    out.on_gone = sys.exit
    chats = [chat.facts for chat in shelf.chats(workspace, say)]
    for chat in chats if as_json else ():
        print_json(chat)
    if not (chats or as_json):
        say("No chats yet. Start one with: rx chat")
    elif not as_json:
        rows = [
            [
                *(chat["id"], str(chat["messages"]), formats.age(chat["updated_at"])),
                formats.one_line(formats.short_path(chat["workspace"]), 200),
                formats.one_line(chat["text"], 40),
            ]
            for chat in chats
        ]
        print_table(["ID", "MESSAGES", "UPDATED", "WORKSPACE", "FIRST MESSAGE"], rows)
    return 0


def remove_chats(prefixes: Sequence[str]) -> int:
    code = 0
    # All are looked up first, so that a wrong ID removes nothing.
    for chat in dict.fromkeys(map(shelf.find_chat, prefixes)):
        try:
            shelf.remove_chat(chat)
        except GoalBusy as error:
            complain(str(error))
            code = error.exit_code
            continue
        try:
            if memory_dir().exists():
                forget(CHAT, CHAT_PREFIX + chat)
        except StoreError as error:
            say(f"Memory may still hold passages of chat {chat}. {error}")
        out.line(out.paint(f"Removed chat {chat}. Its goals stay."))
    return code

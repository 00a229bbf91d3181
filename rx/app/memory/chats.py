"""Chats as passages, one or more an exchange, made when a search first needs them.

Only a search that names their kind finds them, so no goal and no MCP client ever does.
"""

from contextlib import suppress

from rx.app.chatting import shelf
from rx.app.chatting.exchanges import exchanges_of
from rx.app.chatting.log import read_entries
from rx.core.errors import StoreError
from rx.memory.library import Library
from rx.memory.passages import CHAT, CHAT_PREFIX, Passage

_LONGEST_TEXT = 6000


def index_chats(library: Library) -> None:
    store = library.store
    stamps = {CHAT_PREFIX + chat: str(stamp) for chat, stamp in shelf.stamps().items()}
    for collection in store.collections(CHAT):
        sources = store.sources(collection)
        if gone := [source.id for path, source in sources.items() if path not in stamps]:
            with store.writing():
                store.remove(collection, gone)
        stamps = {p: s for p, s in stamps.items() if p not in sources or sources[p].stamp != s}
    for path, stamp in stamps.items():
        with suppress(StoreError):  # a damaged chat must not end a search
            name = path.removeprefix(CHAT_PREFIX)
            chat = shelf.Chat(name, read_entries(shelf.path_of(name)))
            passages = _passages(chat, library)
            with store.writing():
                store.put(store.collection(CHAT, chat.workspace), path, passages, stamp)


def _passages(chat: shelf.Chat, library: Library) -> list[Passage]:
    """A passage's line is the number of its exchange."""

    def short(text: str) -> str:
        return library.cutter.clean(text)[:_LONGEST_TEXT]  # half a secret would get no mask

    passages = []
    for number, (said, reply, deed) in enumerate(exchanges_of(chat.entries), 1):
        outcome = f"\nrx: {short(reply)}" if reply else f"\n({deed})" * bool(deed)
        cut = library.cutter.text(f"User: {short(said)}{outcome}")
        passages += [passage._replace(line=number, end_line=number) for passage in cut]
    return passages

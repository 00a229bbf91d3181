"""What memory holds."""

from collections.abc import Iterator

from rx.app.memory.service import Memory
from rx.core.events import Json
from rx.memory.backends import FTS
from rx.memory.passages import CHAT, KINDS


def collections_of(memory: Memory, *, everywhere: bool) -> Iterator[Json]:
    """Each collection of documents, then this workspace's goals, notes and chats."""
    memory.catch_up()
    with memory.library() as library:
        store = library.store
        for kind in (*KINDS, CHAT):
            is_shared = kind == "document"
            for each in store.collections(
                kind, None if everywhere or is_shared else memory.workspace
            ):
                ready = {n: library.indexes.is_complete(each, n) for n in store.indexes(each)}
                if is_shared or each.passages:
                    yield {
                        "kind": kind,
                        "collection": each.name if is_shared else None,
                        "workspace": None if is_shared else each.name,
                        "sources": store.count_sources(each),
                        "passages": each.passages,
                        "backend": each.backend,
                        "indexes": [FTS, *(name for name in ready if ready[name])],
                        "incomplete": [name for name in ready if not ready[name]],
                        "paths": store.roots(each),
                        "indexed_at": each.indexed_at,
                    }

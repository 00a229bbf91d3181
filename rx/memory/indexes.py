"""Opens the indexes that lie beside the store, and makes them follow it."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

from rx.core.errors import RxError, StoreError, UsageError
from rx.core.ports import Say
from rx.host.paths import make_private_dir, remove_tree
from rx.host.registry import Registry
from rx.memory.backends import Backend, Place, find_backend, fts
from rx.memory.backends.shelf import rebuild_hint
from rx.memory.passages import Progress, Ranking
from rx.memory.settings import Settings
from rx.memory.store import Collection, Store, whole_text
from rx.plugins.memory import MemoryIndex

_FIRST_BATCH, _LARGEST_BATCH = 32, 1024


class Indexes:
    def __init__(
        self, store: Store, folder: Path, backends: Registry[Backend], settings: Settings, say: Say
    ) -> None:
        self._store, self._folder, self._backends = store, folder / "indexes", backends
        self._settings, self._say = settings, say
        self._loaded: dict[tuple[int, str], tuple[object, MemoryIndex]] = {}

    def backend(self, name: str) -> Backend:
        return find_backend(self._backends, name)

    def _folder_of(self, collection: Collection, name: str) -> Path:
        return self._folder / collection.folder / quote(name, safe="")

    def is_complete(self, collection: Collection, name: str) -> bool:
        is_current = self._store.indexes(collection).get(name) == collection.generation
        return is_current and self._folder_of(collection, name).is_dir()

    def _open(self, collection: Collection, name: str) -> MemoryIndex:
        if (open_index := self.backend(name).open) is None:
            raise UsageError(f"{name} is not an index. {rebuild_hint(collection.name)}")
        folder = make_private_dir(self._folder_of(collection, name))
        by_words: Callable[[str, int], Ranking] = partial(fts.search, self._store.db, [collection])
        return open_index(Place(folder, collection.name, self._settings, self._say, by_words))

    def check(self, collection: Collection, name: str) -> None:
        """Raises what keeps it from following, such as another model, before any work is done."""
        with _blaming(collection, name):
            self._open(collection, name)

    def follow(self, collection: Collection, name: str, progress: Progress) -> None:
        """By the difference of the IDs, so it goes on from wherever a kill left it."""
        with _blaming(collection, name):
            index = self._open(collection, name)
            held, wanted = set(index.ids()), self._store.ids(collection)
            is_saved = self._store.indexes(collection).get(name) == collection.generation
            if held == wanted and is_saved:
                return
            self._store.mark_index(collection, name)
            if held - wanted:
                index.remove(sorted(held - wanted))
            missing, done, size = sorted(wanted - held), 0, _FIRST_BATCH
            while done < len(missing):
                progress(f"passages for {name}", done, len(missing))
                began = time.monotonic()
                batch = self._store.fetch(missing[done : done + size]).items()
                index.add({n: whole_text(s.passage.heading, s.passage.text) for n, s in batch})
                # Large enough to be quick, and small enough that a kill loses only seconds.
                done += size
                size = min(size * 2, _LARGEST_BATCH) if time.monotonic() - began < 1 else size
            index.save()
        self._store.mark_index(collection, name, collection.generation)

    def shed(self, collection: Collection, name: str) -> None:
        """Take out what the store has lost, and add nothing: that may take hours."""
        with _blaming(collection, name):
            index = self._open(collection, name)
            held, wanted = set(index.ids()), self._store.ids(collection)
            if held - wanted:
                index.remove(sorted(held - wanted))
            index.save()
        if held >= wanted:
            self._store.mark_index(collection, name, collection.generation)

    def discard(self, collection: Collection, name: str) -> None:
        self._store.mark_index(collection, name)
        self._remove(self._folder_of(collection, name))

    def search(self, collection: Collection, name: str, query: str, k: int) -> Ranking:
        key, version = (collection.id, name), (collection.folder, collection.generation)
        with _blaming(collection, name):
            if key not in self._loaded or self._loaded[key][0] != version:
                self._loaded[key] = version, self._open(collection, name)
            lowest, highest = collection.ids
            found = ((int(n), float(score)) for n, score in self._loaded[key][1].search(query, k))
            return [each for each in found if lowest <= each[0] <= highest]

    def sweep(self) -> None:
        """Remove the folders of collections that were forgotten or rebuilt."""
        kept = {collection.folder for collection in self._store.collections("document")}
        for folder in list(self._folder.glob("*/")):
            if folder.name not in kept:
                self._remove(folder)

    def _remove(self, folder: Path) -> None:
        """Under another name, where no search that is under way can create a file in it."""
        with suppress(FileNotFoundError):
            remove_tree(folder.rename(self._folder / f"gone-{os.urandom(4).hex()}"))


@contextmanager
def _blaming(collection: Collection, name: str) -> Iterator[None]:
    """A library, or a plugin, may raise anything."""
    try:
        yield
    except (RxError, sqlite3.Error):
        raise
    except Exception as error:
        from rx.plugins.loading import described

        raise StoreError(
            f"The {name} index of the collection {collection.name} failed: {described(error)}. "
            f"{rebuild_hint(collection.name)}"
        ) from error

"""Memory as seen from one workspace, for the command, the servers, goals and the Python API."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Self

from rx.app.config.layers import Config
from rx.app.config.memory import memory_settings
from rx.app.home import Home
from rx.app.inputs import input_masker
from rx.app.memory.chats import index_chats
from rx.app.memory.history import summarise_goals
from rx.core.errors import UsageError
from rx.core.ports import Say
from rx.host.paths import memory_dir
from rx.host.registry import Registry
from rx.memory import notes
from rx.memory.backends import Backend, built_in_backends
from rx.memory.library import DEFAULT_COLLECTION, Library
from rx.memory.passages import CHAT, KINDS, Hit, Indexed, Kind, Progress
from rx.memory.store import Collection, explained
from rx.plugins.catalogue import Found, Plugins

MOST_HITS = 1000


def backend_registry(plugins: Plugins) -> Registry[Backend]:
    def convert(found: Found) -> Backend:
        function = found.load().function
        return Backend(found.name, (found.name,), lambda place: function(place.folder))

    return built_in_backends().extend(
        lambda: plugins.entries("memory_backends", convert), plugins.say
    )


class Memory:
    """It suits any thread, and keeps what it has loaded until that changes."""

    def __init__(self, config: Config, workspace: Path | str, say: Say) -> None:
        self.workspace, self._config = str(workspace), config
        self.settings, self.recalling = memory_settings(config.layers)
        self._say, self._lock = cache(say), threading.RLock()  # each notice once
        self._opened: tuple[Home, Library] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def twin(self) -> "Memory":
        return Memory(self._config, self.workspace, self._say)

    def close(self) -> None:
        with self._lock:
            if self._opened:
                self._opened[0].store.close()
                self._opened[1].close()
            self._opened = None

    @contextmanager
    def _open(self) -> Iterator[tuple[Home, Library]]:
        folder = memory_dir()
        with self._lock, explained(folder):
            if self._opened is None:
                home, backends = Home(), backend_registry(self._config.plugins)
                library = Library(folder, self.settings, backends, input_masker(), self._say)
                self._opened = home, library
            yield self._opened

    @contextmanager
    def library(self) -> Iterator[Library]:
        with self._open() as (_, library):
            yield library

    def index(
        self,
        paths: Sequence[str],
        collection: str | None,
        backend: str | None,
        progress: Progress,
        *,
        rebuild: bool = False,
    ) -> Iterator[Indexed]:
        """With no path, collections are brought up to date: the one named, or else all."""
        real = [os.path.realpath(expanded(path)) for path in paths]
        for given, path in zip(paths, real, strict=True):
            if not os.path.exists(path):
                raise UsageError(
                    f"{given} does not exist. If it is gone for good, `rx memory forget PATH` "
                    "takes it out of memory."
                )
        with self.library() as library:
            every = [each.name for each in library.store.collections("document")]
        names = every if collection is None and not paths else [collection or DEFAULT_COLLECTION]
        if not names:
            raise UsageError("Nothing is indexed yet. Name files or folders: rx memory index PATH")
        for name in names:
            with self.library() as library:
                indexed = library.index(name, real, backend, progress, rebuild=rebuild)
            yield indexed

    def search(
        self,
        query: str,
        k: int,
        *,
        backend: str | None = None,
        collections: Sequence[str] = (),
        kinds: Sequence[Kind] = (),
        everywhere: bool = False,
        may_show: Callable[[str], bool] = lambda path: True,
    ) -> list[Hit]:
        """Goals, notes and chats are this workspace's, unless `everywhere`."""
        if not query.strip():
            raise UsageError("The query is empty. Say what to look for.")
        if not 1 <= k <= MOST_HITS:
            raise UsageError(f"A search gives 1 to {MOST_HITS:,} passages, not {k}.")
        kinds = kinds or (("document",) if collections else KINDS)
        workspace = None if everywhere else self.workspace
        with self._open() as (home, library):
            if "goal" in kinds:
                summarise_goals(home, library, workspace)
            if CHAT in kinds:
                index_chats(library)
            chosen = self._documents(library, collections) if "document" in kinds else []
            for kind in dict.fromkeys(kinds):
                chosen += library.store.collections(kind, workspace) * (kind != "document")
            return library.searcher.search(chosen, query, k, backend, may_show)

    def _documents(self, library: Library, names: Sequence[str]) -> list[Collection]:
        if names:
            return [library.named(name) for name in dict.fromkeys(names)]
        every, wanted = library.store.collections("document"), self.recalling.collections
        for name in sorted(set(wanted or ()) - {each.name for each in every}):
            self._say(f"The config names the collection {name}, which memory lacks.")
        return [each for each in every if wanted is None or each.name in wanted]

    def remember(self, goal: str, text: str) -> int:
        with self.library() as library:
            return notes.save_note(library.store, library.cutter, self.workspace, goal, text)

    def catch_up(self) -> None:
        """Summarise this workspace's goals, and index the chats, now, as a search would."""
        with self._open() as (home, library):
            summarise_goals(home, library, self.workspace)
            index_chats(library)


def expanded(path: str) -> str:
    if not path or "\0" in path:
        raise UsageError("A path is empty, or is no path. Write . for this folder.")
    return os.path.expanduser(path)

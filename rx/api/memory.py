"""`rx.Memory`."""

import logging
import os
from typing import Self

from rx.api.keywords import Path
from rx.app.config.layers import load_config
from rx.app.memory import service
from rx.app.options import resolve_folder
from rx.memory.library import DEFAULT_COLLECTION
from rx.memory.passages import Hit, Indexed

__all__ = ["Hit", "Indexed", "Memory"]
_logger = logging.getLogger("rx")
_logger.addHandler(logging.NullHandler())


class Memory:
    """The memory that `rx memory` uses, with the goals and notes of `workspace`.

    It keeps indexes and models loaded, so make one and use it for many searches, from any thread.
    """

    def __init__(self, workspace: Path | None = None) -> None:
        folder = resolve_folder(None if workspace is None else os.fspath(workspace))
        self._memory = service.Memory(load_config(folder, _say), folder, _say)

    def index(
        self,
        *paths: Path,
        collection: str = DEFAULT_COLLECTION,
        backend: str | None = None,
        rebuild: bool = False,
    ) -> Indexed:
        """As `rx memory index`. With no path, the collection is brought up to date."""
        # Through a connection of its own, so that other threads can search meanwhile.
        with self._memory.twin() as memory:
            names = [os.fspath(path) for path in paths]
            (indexed,) = memory.index(names, collection, backend, lambda *_: None, rebuild=rebuild)
        return indexed

    def search(
        self, query: str, k: int = 5, *, collection: str | None = None, backend: str | None = None
    ) -> list[Hit]:
        """As `rx memory search`: the best first."""
        collections = () if collection is None else [collection]
        return self._memory.search(query, k, backend=backend, collections=collections)

    def close(self) -> None:
        """Free the indexes and models, as the end of a `with` block does."""
        self._memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _say(text: str) -> None:
    _logger.warning("%s", text)

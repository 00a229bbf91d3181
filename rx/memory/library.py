"""One memory folder: indexes files into its collections, forgets them, and searches."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from rx.core.errors import RxError, UsageError
from rx.core.ports import Say
from rx.host.locks import FileLock
from rx.host.masking import Masker
from rx.host.paths import within
from rx.host.registry import Registry
from rx.memory.backends import FTS, Backend
from rx.memory.indexes import Indexes
from rx.memory.indexing import FileIndexer
from rx.memory.passages import Indexed, Progress
from rx.memory.reading.documents import Cutter
from rx.memory.searching import Searcher
from rx.memory.settings import Settings
from rx.memory.store import Collection, Store
from rx.memory.walking import is_in_place, lies_in

DEFAULT_COLLECTION = "default"
COLLECTION_NAME = re.compile(r"\w[\w.-]{0,63}")
_OUTCOMES = ("added", "changed", "moved", "removed", "unchanged")
_MOST_NAMED = 5


class Library:
    def __init__(
        self,
        folder: Path,
        settings: Settings,
        backends: Registry[Backend],
        masker: Masker,
        say: Say,
    ) -> None:
        self.folder, self._settings, self._say = folder, settings, say
        self.store, self.cutter = Store(folder), Cutter(settings, masker)
        self.indexes = Indexes(self.store, folder, backends, settings, say)
        self.searcher = Searcher(self.store, self.indexes, settings, say)

    def close(self) -> None:
        self.store.close()

    def named(self, name: str) -> Collection:
        if found := self.store.collections("document", name):
            return found[0]
        known = ", ".join(each.name for each in self.store.collections("document"))
        way_on = f"There are {known}." if known else "Make it with `rx memory index PATH`."
        raise UsageError(f"There is no collection {name!r:.80}. {way_on}")

    def _alone(self) -> AbstractContextManager[None]:
        lock = FileLock(self.folder / "indexing.lock")
        return lock.held(
            lambda: self._say(f"Waiting for process {lock.holder() or '?'}, which is indexing.")
        )

    def index(
        self,
        name: str,
        paths: Sequence[str],
        backend: str | None,
        progress: Progress,
        *,
        rebuild: bool = False,
    ) -> Indexed:
        """`paths` are real ones. With none, all that the collection was ever given."""
        if not COLLECTION_NAME.fullmatch(name):
            raise UsageError(
                f"{name!r:.80} is no name for a collection. Use letters, digits, `-`, `_` and `.`."
            )
        store = self.store
        with self._alone():
            before = store.collections("document", name) if paths else [self.named(name)]
            wanted = backend or (before[0].backend if before else self._settings.backend)
            parts = [part for part in self.indexes.backend(wanted).parts if part != FTS]
            for part in parts if before and not rebuild else ():
                self.indexes.check(before[0], part)
            with store.writing():
                collection = store.collection("document", name)
                store.set_backend(collection, wanted)
                store.set_roots(collection, [*store.roots(collection), *paths])
                if rebuild:
                    store.start_over(collection)
                for part in set(parts) - store.indexes(collection).keys():
                    store.mark_index(collection, part)
            self.indexes.sweep()
            files = FileIndexer(store, collection, self.cutter)
            files.update(self._roots(collection, () if rebuild else paths), progress)
            before_passages, collection = collection.passages, self.named(name)
            self._name_what_is_kept(collection)
            if collection.passages > 1.25 * before_passages:
                store.merge_words()
            if files.counts["changed"] or files.counts["removed"]:
                store.scrub(is_hurried=True)
            self._follow(collection, parts, progress)
            store.mark_indexed(collection)
        counts = {outcome: files.counts[outcome] for outcome in _OUTCOMES}
        skipped = dict(sorted(files.skipped.items()))
        return Indexed(name, wanted, skipped=skipped, passages=collection.passages, **counts)

    def _roots(self, collection: Collection, paths: Sequence[str]) -> list[str]:
        """Those below the paths too: one may be a folder that the path's ignore files leave out."""
        asked = set(paths)
        return [
            root
            for root in self.store.roots(collection)
            if (not asked or lies_in(root, asked)) and not self._is_away(collection, root)
        ]

    def _is_away(self, collection: Collection, root: str) -> bool:
        """A file that has gone from a folder that is still there was deleted."""
        if is_in_place(root):
            return False
        return not (self.store.holds(collection, root) and is_in_place(os.path.dirname(root)))

    def _name_what_is_kept(self, collection: Collection) -> None:
        holds = partial(self.store.holds, collection)
        roots = self.store.roots(collection)
        away = {root for root in roots if self._is_away(collection, root)}
        away -= {root for root in away if lies_in(os.path.dirname(root), away)}
        kept = [root for root in sorted(away) if holds(root) or holds(root, below=True)]
        for root in kept[:_MOST_NAMED]:
            state = "now leads through a link" if os.path.lexists(root) else "is missing"
            self._say(
                f"{root} {state}, and is kept in case it comes back. "
                "`rx memory forget PATH` removes it."
            )
        if more := kept[_MOST_NAMED:]:
            self._say(f"So are {len(more):,} more. `rx memory stats --json` has the paths.")

    def _follow(self, collection: Collection, needed: Sequence[str], progress: Progress) -> None:
        for part in needed:
            self.indexes.follow(collection, part, progress)
        for part in sorted(self.store.indexes(collection).keys() - set(needed)):
            try:
                self.indexes.follow(collection, part, progress)
            except RxError as fault:
                self._say(f"The {part} index is behind, and --rebuild would drop it. {fault}")

    def forget_collection(self, name: str) -> int:
        """Returns how many files it held."""
        with self._alone():
            collection = self.named(name)
            count = self.store.count_sources(collection)
            with self.store.writing():
                self.store.drop_collection(collection)
            self.indexes.sweep()
            self.store.scrub()
        return count

    def forget_paths(self, paths: Sequence[str], name: str | None) -> int:
        """From one collection, or from all. Returns how many files went."""
        store, unwanted, count = self.store, set[str](), 0
        with self._alone():
            chosen = [self.named(name)] if name else store.collections("document")
            held = {each: (store.sources(each), store.roots(each)) for each in chosen}
            files = [path for sources, _ in held.values() for path in sources]
            known = [*files, *(root for _, roots in held.values() for root in roots)]
            for path in paths:
                # As it is written, where it was indexed before it became a link.
                written = os.path.abspath(path)
                is_held = any(within(file, written) for file in files)
                spellings = {written} if is_held else {written, os.path.realpath(path)}
                if not any(within(each, spelling) for each in known for spelling in spellings):
                    raise UsageError(f"Nothing of {written} is in memory. See `rx memory stats`.")
                unwanted |= spellings
            for collection, (sources, roots) in held.items():
                ids = [source.id for path, source in sources.items() if lies_in(path, unwanted)]
                kept = [root for root in roots if not lies_in(root, unwanted)]
                before = store.count_sources(collection)
                with store.writing():
                    store.remove(collection, ids)
                    store.set_roots(collection, kept)
                    if not kept:
                        store.drop_collection(collection)
                count += before - store.count_sources(collection)
                if ids and kept:
                    self._shed(self.named(collection.name))
                    self._warn_of_return(sorted(unwanted), kept)
            self.indexes.sweep()
            store.scrub()
        return count

    def _shed(self, collection: Collection) -> None:
        for part in self.store.indexes(collection):
            try:
                self.indexes.shed(collection, part)
            except RxError as fault:
                self.indexes.discard(collection, part)
                self._say(f"The {part} index is removed whole, as it can't be changed. {fault}")

    def _warn_of_return(self, paths: Sequence[str], roots: Sequence[str]) -> None:
        for path in filter(is_in_place, paths):
            if root := next((root for root in roots if within(path, root)), None):
                self._say(f"Indexing {root} brings {path} back, unless a .rxignore names it.")

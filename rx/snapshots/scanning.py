"""Takes one goal's snapshots of one folder.

Whether a path is ignored is settled when the goal first meets it. Otherwise an edit to `.gitignore`
would make old files look new, and an undo would remove them.
"""

import os
import stat
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice

from rx.core.errors import UsageError
from rx.host.ignoring import Ignored
from rx.host.paths import own_folders
from rx.snapshots import entries as kinds
from rx.snapshots.entries import CHUNK_BYTES, Entry, uncovered
from rx.snapshots.folders import Folders
from rx.snapshots.stamps import is_settled, load_stamps, save_stamps, stamp_of
from rx.snapshots.trees import EMPTY, Trees
from rx.snapshots.watching import Watcher, open_watcher

MOST_FILES, MOST_BYTES = 200_000, 2 * 2**30
HALF_RESTORED = ".rx-restoring"
_WATCH_FROM = 200  # fewer files are scanned in less time than a watcher takes to close
_SAVE_STAMPS_FROM = 200 * 4096  # bytes read, with a block for each file


class TooLarge(UsageError):
    def __init__(self, folder: str, what: str) -> None:
        super().__init__(
            f"{folder} holds over {what}, too much for snapshots. "
            "Name a smaller folder with -C, or list the bulk in .rxignore."
        )


class Abandoned(Exception):
    """The snapshot is no longer wanted."""


@contextmanager
def _listing(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """By descriptor, so that the kernel need not follow each file's whole path."""
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(fd) as listing:
            yield listing
    finally:
        os.close(fd)


class Scanner:
    def __init__(self, trees: Trees, folder: str, owner: str, *, watch: bool = False) -> None:
        self._trees, self._objects = trees, trees.objects
        self._folder, self._owner = folder, owner
        self._base = folder.rstrip("/") + "/"
        self._own = {*own_folders()}
        self._may_watch = watch
        self._watcher: Watcher | None = None
        self._root: str | None = None
        self._began_ns = 0
        self.entries: dict[str, Entry] = {}
        self._stamps: dict[str, int] = {}
        self._strays: set[str] = set()  # covered, in an ignored folder
        self._linked: set[str] = set()  # these can change under a name that is not watched
        # Of the scan in progress:
        self._wanted: Collection[str] = ()
        self._ignored: Ignored | None = None
        self._changes: dict[str, Entry | None] = {}
        self._unread: dict[str, tuple[int, int, int, bool]] = {}
        self._unread_bytes = 0

    def take(self, also: Collection[str] = (), given_up: Callable[[], bool] = lambda: False) -> str:
        """The folder's snapshot, stored and pinned. `also` are covered, even if ignored."""
        try:
            with self._objects.locked():
                return self._take(also, given_up)
        except BaseException:
            self._root = None  # what is remembered may be half updated
            raise
        finally:
            self._changes, self._unread, self._unread_bytes, self._ignored = {}, {}, 0, None

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._watcher, self._may_watch = None, False

    def _take(self, also: Collection[str], given_up: Callable[[], bool]) -> str:
        is_first, last_began_ns = self._root is None, self._began_ns
        before = self._root or self._recall()
        self._began_ns, self._wanted = time.time_ns(), also
        touched = self._watcher.changed() if self._watcher else None
        self._strays.update(path for path in also if not self._is_walked(path))
        if is_first or touched is None or not self._look_at({*touched, *also}):
            self._walk(given_up)
        if self._strays:
            self._look_at(self._strays)
        known = load_stamps(self._objects, self._folder) if is_first and self._unread else {}
        effort = self._read_files(known, last_began_ns, given_up)
        changes = {p: entry for p, entry in self._changes.items() if entry != self.entries.get(p)}
        self._root = root = self._trees.update(before, changes)
        for path, entry in changes.items():
            if entry:
                self.entries[path] = entry
            else:
                del self.entries[path]
                self._stamps.pop(path, None)
        self._strays = {path for path in self._strays if not self._is_walked(path)}
        if changes or is_first:
            self._objects.pin(self._owner, root, head_of=self._folder)
        if is_first and effort > _SAVE_STAMPS_FROM:
            save_stamps(self._objects, self._folder, root, self._stamps, self.entries)
        return root

    def _recall(self) -> str:
        if self._folder in self._own:
            raise UsageError(f"{self._folder} is rx's own folder. Work in another, with -C.")
        root = self._objects.head(self._owner, self._folder) or EMPTY
        self.entries, self._stamps = dict(self._trees.items(root)), {}
        self._strays = {path for path in self.entries if not self._is_walked(path)}
        return root

    def _is_walked(self, path: str) -> bool:
        parent = self.entries.get(above := path.rpartition("/")[0])
        return not above or (parent is not None and parent.is_folder and parent.is_covered)

    def _look_at(self, paths: Collection[str]) -> bool:
        """False if that is not enough: a folder came or went, or a file has a second name."""
        if not (paths or self._linked):
            return True
        is_enough = True
        with Folders(self._folder) as folders:
            for path in sorted({*paths, *self._linked}):
                status = folders.status(path)
                if kinds.is_folder(self.entries.get(path)) or (
                    status and stat.S_ISDIR(status.st_mode)
                ):
                    is_enough = False
                elif status is None:
                    self._changes[path] = None
                else:
                    is_enough = is_enough and (status.st_nlink == 1 or path in self._linked)
                    if self._stamps.get(path) != stamp_of(status) or path in self._wanted:
                        self._note(path, status)
        return is_enough

    def _walk(self, given_up: Callable[[], bool]) -> None:
        found: set[str] = set()
        stamps, wanted, prefixes = self._stamps, self._wanted, [""]
        device = os.stat(self._folder).st_dev
        self._linked.clear()
        if self._watcher:
            self._watcher.forget()
        while prefixes:
            if given_up():
                raise Abandoned
            prefix = prefixes.pop()
            if self._watcher and not self._watcher.add(self._base + prefix, prefix):
                self.close()
            try:
                with _listing(self._base + prefix) as listing:
                    for item in listing:
                        path = prefix + item.name
                        try:
                            status = item.stat(follow_symlinks=False)
                        except FileNotFoundError:
                            continue
                        found.add(path)
                        if len(found) > MOST_FILES:
                            raise TooLarge(self._folder, f"{MOST_FILES:,} files")
                        if stamps.get(path) != stamp_of(status) or path in wanted:
                            is_covered = self._note(path, status)
                            if stat.S_ISDIR(status.st_mode):  # a folder never has a stamp
                                prefixes += [path + "/"] * is_covered
                                if is_covered and status.st_dev != device:
                                    self.close()
                                continue
                        if status.st_nlink > 1:
                            self._linked.add(path)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError:  # closed to us, which is not to say that its files are gone
                found.update(path for path in self.entries if path.startswith(prefix))
            if self._may_watch and not self._watcher and len(found) > _WATCH_FROM:
                self._watcher = open_watcher(self._folder)
                self._may_watch = False
                found, prefixes = set(), [""]
        self._changes.update(dict.fromkeys(self.entries.keys() - found - self._strays))

    def _note(self, path: str, status: os.stat_result) -> bool:
        """Note what the path is now. True if it is covered."""
        mode, is_folder = status.st_mode, stat.S_ISDIR(status.st_mode)
        mode |= 0o777 if stat.S_ISLNK(mode) else 0
        self._stamps.pop(path, None)
        if path.endswith(HALF_RESTORED):
            return False
        if self._is_ignored(path, is_folder):
            entry = uncovered(mode, kinds.IGNORED)
        elif is_folder:
            entry = Entry(mode)
        elif not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
            entry = uncovered(mode, kinds.SPECIAL)
        elif status.st_size > kinds.LARGEST_FILE:
            entry = uncovered(mode, kinds.HUGE)
        else:
            self._unread_bytes += 0 if path in self._unread else status.st_size
            if self._unread_bytes > MOST_BYTES:
                raise TooLarge(self._folder, f"{MOST_BYTES >> 30} GB of files")
            settled = is_settled(status, self._began_ns)
            self._unread[path] = mode, status.st_size, stamp_of(status), settled
            return True
        self._changes[path] = entry
        return entry.is_covered

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        if not is_folder and (path in self._wanted or path in self._strays):
            return False
        if (known := self.entries.get(path)) and known.is_folder == is_folder:
            return known.content == kinds.IGNORED
        if self._base + path in self._own or (path == ".git" and self._root is None):
            return True
        if kinds.git_folder_of(path):  # so that a repository that a command removes comes back
            return False
        self._ignored = self._ignored or Ignored(self._folder, os.path.expanduser("~"))
        return self._ignored(self._base + path, is_folder)

    def _read_files(
        self, known: dict[int, str], last_began_ns: int, given_up: Callable[[], bool]
    ) -> int:
        if not self._unread:
            return 0
        effort = 0
        with Folders(self._folder) as folders:
            for path, (mode, size, stamp, settled) in self._unread.items():
                if given_up():
                    raise Abandoned
                entry: Entry | None = Entry(mode, size, known.get(stamp, ""))
                if stamp not in known:
                    effort += size + 4096
                    entry = self._read(folders, path, mode, last_began_ns)
                self._changes[path] = entry
                if entry and settled:
                    self._stamps[path] = stamp
        return effort

    def _read(self, folders: Folders, path: str, mode: int, last_began_ns: int) -> Entry | None:
        try:
            parent, name = folders.parent_of(path)
            if stat.S_ISLNK(mode):
                target = os.readlink(os.fsencode(name), dir_fd=parent)
                return kinds.store(self._objects, mode, [target])
            fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
            with open(fd, "rb") as file:
                if not stat.S_ISREG(os.fstat(fd).st_mode):
                    return uncovered(mode, kinds.SPECIAL)
                chunks = iter(partial(file.read, CHUNK_BYTES), b"")
                # A file that is still being written must not keep the snapshot going.
                most = kinds.LARGEST_FILE // CHUNK_BYTES
                return kinds.store(
                    self._objects, mode, islice(chunks, most), self.entries.get(path)
                )
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError:
            known, status = self.entries.get(path), folders.status(path)
            is_alike = known and known.is_covered and status and status.st_size == known.size
            if (
                known
                and status
                and is_alike
                and (known.mode == mode or status.st_mtime_ns < last_began_ns)
            ):
                return known._replace(mode=mode)  # at most its mode has changed
            return uncovered(mode, kinds.UNREADABLE)

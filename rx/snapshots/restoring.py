"""Makes a folder's files match a plan. After a kill, running it again finishes the job."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress

from rx.snapshots.entries import Change, Entry, chunk_names, content_of, is_folder, parents_of
from rx.snapshots.folders import Folders
from rx.snapshots.objects import Objects
from rx.snapshots.planning import BYTECODE
from rx.snapshots.scanning import HALF_RESTORED

_SYNC_EACH_UP_TO = 100
_PASSING = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EROFS)  # worth another try, once mended


def restore(
    objects: Objects,
    workspace: str,
    changes: Mapping[str, Change],
    now: Mapping[str, Entry],
    folder_after: Callable[[str], Entry | None],
) -> dict[str, str]:
    """Returns the paths that were left as they are, each with why."""
    left: dict[str, str] = {}
    todo: dict[str, Entry | None] = {}
    for path, (old, new) in sorted(changes.items()):
        current = now.get(path)
        if current in (old, None) or (is_folder(current) and is_folder(old or new)):
            if current != new:
                todo[path] = new
        elif current != new and not (is_folder(current) and is_folder(new)):
            left[path] = "it was changed meanwhile"
    above = sorted({parent for path in changes for parent in parents_of(path)})
    modes = {path: folder_after(path) for path in (*above, *changes)}
    with Folders(workspace) as folders:
        writer = _Writer(objects, folders, sync=len(todo) <= _SYNC_EACH_UP_TO)

        def attempt(action: Callable[[str], None], path: str) -> None:
            try:
                action(path)
            except OSError as error:
                if error.errno in _PASSING:
                    raise
                left.setdefault(path, (error.strerror or str(error)).lower())

        for path in sorted({*above, *(p for p in changes if is_folder(now.get(p)))}):
            with suppress(OSError):
                writer.open_up(path)
        for path in sorted(todo, reverse=True):
            if path in now and (not todo[path] or now[path].is_folder != is_folder(todo[path])):
                attempt(writer.remove, path)
        for path, entry in todo.items():
            if entry and path not in left:
                attempt(lambda path: writer.write(path, todo[path], now.get(path)), path)
        for path, entry in sorted(modes.items(), reverse=True):
            if entry and entry.is_folder and entry.is_covered:
                with suppress(OSError):
                    writer.set_mode(path, entry.mode)
        writer.finish()
    return left


class _Writer:
    def __init__(self, objects: Objects, folders: Folders, *, sync: bool) -> None:
        self._objects, self._folders, self._sync = objects, folders, sync

    def open_up(self, folder: str) -> None:
        """Let its owner write there for now, and remove what a killed restore left."""
        status = self._folders.status(folder)
        if status and stat.S_ISDIR(status.st_mode):
            self.set_mode(folder, status.st_mode | stat.S_IRWXU)
            parent, name = self._folders.parent_of(f"{folder}/{HALF_RESTORED}")
            os.unlink(name, dir_fd=parent)

    def set_mode(self, path: str, mode: int) -> None:
        parent, name = self._folders.parent_of(path)
        found = os.lstat(name, dir_fd=parent).st_mode
        if found != mode and stat.S_IFMT(found) == stat.S_IFMT(mode):
            os.chmod(name, stat.S_IMODE(mode), dir_fd=parent)

    def remove(self, path: str) -> None:
        parent, name = self._folders.parent_of(path)
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR(os.lstat(name, dir_fd=parent).st_mode):
                os.unlink(name, dir_fd=parent)
            elif name == BYTECODE:
                shutil.rmtree(name, dir_fd=parent)
            else:
                os.rmdir(name, dir_fd=parent)

    def write(self, path: str, entry: Entry | None, current: Entry | None) -> None:
        assert entry
        parent, name = self._reach(path)
        if entry.is_folder:
            if not is_folder(current):
                os.mkdir(name, stat.S_IMODE(entry.mode) | stat.S_IRWXU, dir_fd=parent)
                _inherit_owner(parent, name, name)
        elif current and current[1:] == entry[1:] and current.mode >> 12 == entry.mode >> 12:
            self.set_mode(path, entry.mode)
        else:
            self._replace(parent, name, entry)

    def _reach(self, path: str) -> tuple[int, str]:
        try:
            return self._folders.parent_of(path)
        except FileNotFoundError:  # an ignored folder, around a file that is covered
            parent, name = self._reach(path.rpartition("/")[0])
            os.mkdir(name, dir_fd=parent)
            return self._folders.parent_of(path)

    def _replace(self, parent: int, name: str, entry: Entry) -> None:
        """A new file takes the name, so nothing is written through a link of either kind."""
        with suppress(FileNotFoundError):
            os.unlink(HALF_RESTORED, dir_fd=parent)
        try:
            if stat.S_ISLNK(entry.mode):
                os.symlink(content_of(self._objects, entry), HALF_RESTORED.encode(), dir_fd=parent)
                _inherit_owner(parent, HALF_RESTORED, name)
            else:
                self._fill(parent, name, entry)
            os.rename(HALF_RESTORED, name, src_dir_fd=parent, dst_dir_fd=parent)
        except BaseException:
            with suppress(OSError):
                os.unlink(HALF_RESTORED, dir_fd=parent)
            raise
        if self._sync:
            with suppress(OSError):  # some network file systems refuse, and need none
                os.fsync(parent)

    def _fill(self, parent: int, name: str, entry: Entry) -> None:
        fd = os.open(HALF_RESTORED, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
        with open(fd, "wb") as file:
            for chunk in chunk_names(self._objects, entry):
                file.write(self._objects.get(chunk))
            file.flush()
            _inherit_owner(parent, HALF_RESTORED, name)
            os.fchmod(fd, stat.S_IMODE(entry.mode))  # last, as a change of owner drops setuid
            if self._sync:
                os.fsync(fd)

    def finish(self) -> None:
        if not self._sync:
            os.sync()


def _inherit_owner(parent: int, fresh: str, replaced: str) -> None:
    """Root, as in a container, must not leave files that the workspace's owner can't edit."""
    if os.geteuid() == 0:
        with suppress(OSError):
            model = os.fstat(parent)
            with suppress(FileNotFoundError):
                model = model if fresh == replaced else os.lstat(replaced, dir_fd=parent)
            os.chown(fresh, model.st_uid, model.st_gid, dir_fd=parent, follow_symlinks=False)
